"""The starter's training, from the sources to the package's assets."""

from cutis.features.networks import skin
from cutis.learn.lesion_network.starting import save_additions
from cutis.learn.lesion_network.views import Studio
from cutis.progress import log
from cutis.starter.assembling import assembled
from cutis.starter.bank import CPU, Bank
from cutis.starter.rounds import FINAL_ROUNDS, TRIAL_ROUNDS, train_rounds
from cutis.starter.sources import Sources
from cutis.starter.trial import Trial
from cutis.storage.cache import settings_key


def build(sources: Sources) -> None:
    """Train the starter and write its assets. Every stage of training resumes from the cache."""
    bank, trial = Bank.of(sources), Trial.of(sources)
    key = settings_key(bank.key, trial.train.tolist())

    log.info("Training the tail, on the trial's photos")
    network = bank.with_trained_tail(trial.train)
    log.info("Training the trunk too")
    studio = Studio(bank.props, bank.lesson.take(trial.train), CPU)
    tried = train_rounds(network, studio, TRIAL_ROUNDS, key)
    log.info("Training on all photos")
    studio = Studio(bank.props, bank.lesson, CPU)
    shipped = train_rounds(network, studio, FINAL_ROUNDS, settings_key(key, tried.digest))

    assembled(sources, trial, bank.lesson, tried, shipped).save(skin.STARTER, force=True)
    save_additions(bank.start.outline_head, bank.scales)
