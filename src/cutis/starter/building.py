"""The starter's training, from the sources to the package's assets."""

import numpy as np

from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks import skin
from cutis.learn.lesion_network.batches import PLAIN_SHARE, FreshViews
from cutis.learn.lesion_network.starting import save_additions
from cutis.learn.lesion_network.training import finished
from cutis.learn.lesion_network.views import Studio
from cutis.progress import log
from cutis.starter.assembling import assembled
from cutis.starter.bank import CPU, Bank
from cutis.starter.sources import CLASSES, Sources
from cutis.starter.trial import Trial
from cutis.starter.trunk import train_with_trunk
from cutis.storage.cache import settings_key


def build(sources: Sources) -> None:
    """Train the starter and write its assets. Every stage of training resumes from the cache."""
    bank, trial = Bank.of(sources), Trial.of(sources)
    log.info("Training the trial's network")
    tried = _trained(bank, trial.train)
    log.info("Training on all photos")
    shipped = _trained(bank, np.arange(len(sources.photos)))
    assembled(sources, trial, bank.lesson, tried, shipped).save(skin.STARTER, force=True)
    save_additions(bank.start.outline_head, bank.scales)


def _trained(bank: Bank, rows: np.ndarray) -> LesionWeights:
    network = bank.with_trained_tail(rows)
    studio = Studio(bank.props, bank.lesson.take(rows), CPU, PLAIN_SHARE)
    train_with_trunk(network, studio, settings_key(bank.key, rows.tolist()))
    return finished(network, FreshViews(network, studio), CLASSES)
