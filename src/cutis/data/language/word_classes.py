"""The classes of words that reading needs, derived from a vocabulary's cues."""

from collections.abc import Callable

from cutis.data.language.forms.answers import FILLER, NO, PROSE, SIGNS, UNKNOWN, YES
from cutis.data.language.forms.fields import Wording
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import ANY_WORDS, ITEMS, MODIFIERS, Phrases
from cutis.data.language.words import LINE, PARAGRAPH, is_unspaced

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


def characters_of(cues: Wordings, *roles: str) -> set[str]:
    """The characters of the phrases in a script without spaces, where each counts as a word."""
    found = (word for role in roles for phrase in cues.get(role, []) for word in phrase)
    return set(filter(is_unspaced, found))


def skippable(cues: Wordings, in_terms: bool) -> dict[str, Callable[[str], bool]]:
    """What each kind of gap may skip. In terms, a word's ending can show it to be a modifier."""
    leading = (*_BEFORE, *_LEADING, "affirmations")
    modifiers = words_of(cues, *leading) | characters_of(cues, *leading)
    barriers = words_of(cues, "ends", "openers") | set(".;!?|•") | {LINE, PARAGRAPH}
    others = barriers | words_of(cues, "places", "history.before", "unskipped")
    adjectives = tuple(words_of(cues, "modifier_endings")) if in_terms else ()
    nouns = tuple(words_of(cues, "item_endings"))
    modifiers |= {":", "-", "="} if in_terms else set()
    joints = words_of(cues, "and", "or", "items") | {",", "/"}

    def is_modifier(word: str) -> bool:
        return word in modifiers or (word.endswith(adjectives) and word not in others)

    return {
        MODIFIERS: is_modifier,
        ITEMS: lambda word: word in joints or word.endswith(nouns) or is_modifier(word),
        ANY_WORDS: lambda word: word not in barriers,
    }


def grammar_words(cues: Wordings) -> set[str]:
    """The words that join and grade findings, and name none."""
    joining = ("and", "or", "ends", "openers", "places", "binding", "verbs", "articles")
    roles = (*_BEFORE, *_AFTER, *joining, "affirmations", "degrees", "language.function_words")
    return words_of(cues, *roles) | characters_of(cues, "openers", "and", "or", "degrees")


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
        announcing=endings("announcements"),
        pointers=words_of(cues, "pointers"),
        stating=words_of(cues, "verbs", "openers", "degrees", "affirmations"),
        denying=words_of(cues, *_BEFORE, *_AFTER),
    )


def form_wording(cues: Wordings, answers: Phrases) -> Wording:
    return Wording(
        answers,
        places=frozenset(words_of(cues, "places", "binding", at=0)),
        describing=frozenset(words_of(cues, "openers")),
        verbs=frozenset(words_of(cues, "verbs")),
        open_ended=frozenset(words_of(cues, "negators.before", at=-1)),
    )
