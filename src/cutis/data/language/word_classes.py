"""The classes of words that reading needs, derived from a vocabulary's cues."""

from cutis.data.language.forms.answers import FILLER, NO, PROSE, SIGNS, UNKNOWN, YES
from cutis.data.language.forms.fields import Wording
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import ANY_WORDS, Phrases
from cutis.data.language.words import LINE, PARAGRAPH

_CUES_AS_ANSWERS = {
    **dict.fromkeys(("affirmations", "degrees"), YES),
    **dict.fromkeys(("negators.after", "negators.before"), NO),
    **dict.fromkeys(("hedges.after", "hedges.before"), UNKNOWN),
    **dict.fromkeys(("verbs", "articles"), FILLER),
}
_BEFORE, _AFTER = ("negators.before", "hedges.before"), ("negators.after", "hedges.after")
_LEADING = ("degrees", "modifiers", "articles", "verbs")
Wordings = dict[str, list[tuple[str, ...]]]
"""Each entry of a vocabulary, such as "negators.before", with its phrases as folded words."""


def answers_among(cues: Wordings) -> Phrases:
    """The signs, and the cues of prose that can stand as a form's answer."""
    answers = Phrases()
    for meaning, signs in SIGNS.items():
        for sign in signs:
            answers.add(sign.split()).roles |= {meaning}
    listed = {words for role in cues if role.startswith("answers.") for words in cues[role]}
    for role, meaning in _CUES_AS_ANSWERS.items():
        for words in cues.get(role, []):
            if words[0].isalpha() and words not in listed and ANY_WORDS not in words:
                answers.add(words).roles |= {meaning, PROSE} if meaning == YES else {meaning}
    return answers


def words_of(cues: Wordings, *roles: str, at: int | None = None) -> set[str]:
    """The word at one end of each phrase, or else the phrases of one word."""
    found = (phrase for role in roles for phrase in cues.get(role, []))
    return {phrase[at or 0] for phrase in found if at is not None or len(phrase) == 1}


def skippable(cues: Wordings, across_colons: bool) -> tuple[set[str], set[str]]:
    """What `~` may skip, and what `...` may not."""
    modifiers = words_of(cues, *_BEFORE, *_LEADING, "affirmations")
    barriers = words_of(cues, "ends", "openers") | set(".;!?|•") | {LINE, PARAGRAPH}
    return modifiers | {":", "-", "="} if across_colons else modifiers, barriers


def line_joints(cues: Wordings, phrases: Phrases) -> Joints:
    def endings(*roles: str) -> set[tuple[str, str]]:
        return {(p[-2], p[-1]) for role in roles for p in cues.get(role, []) if len(p) > 1}

    joining = ("and", "or", "verbs", "places")
    unfinished = words_of(cues, *_BEFORE, *joining, "articles", "openers", "ends", at=-1)
    return Joints(
        unfinished=unfinished | {",", ":"},
        leading=words_of(cues, *_LEADING, at=-1),
        eponyms=words_of(cues, "eponyms"),
        continuing=words_of(cues, *joining) | {"("},
        final=words_of(cues, *_AFTER, "affirmations", at=-1),
        closing=endings(*_AFTER),
        opening=endings(*_BEFORE),
        pairs=phrases.pairs,
        answers=words_of(cues, "answers.yes", "answers.no", "answers.unknown", at=-1) | {"+", "-"},
        abbreviations=words_of(cues, "abbreviations"),
        binding=words_of(cues, "binding"),
    )


def form_wording(cues: Wordings, answers: Phrases) -> Wording:
    return Wording(
        answers,
        places=frozenset(words_of(cues, "places", "binding", at=0)),
        describing=frozenset(words_of(cues, "openers")),
        verbs=frozenset(words_of(cues, "verbs")),
        open_ended=frozenset(words_of(cues, "negators.before", at=-1)),
    )
