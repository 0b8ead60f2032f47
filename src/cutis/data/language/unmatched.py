"""The phrases of a report that no term matches, which a vocabulary may lack."""

from collections.abc import Container, Iterator
from itertools import groupby

from cutis.data.language.words import Words, is_unspaced

_MOST_WORDS, _MOST_CHARACTERS = 4, 10
_SHORTEST = 3


def free_phrases(text: Words, matched: Container[int], grammar: Container[str]) -> Iterator[str]:
    """The short runs of words between marks, `matched` words and those of the `grammar`."""

    def is_free(index: int) -> bool:
        word = text.words[index]
        return word.isalpha() and word not in grammar and index not in matched

    for free, group in groupby(range(len(text.words)), is_free):
        run = list(group)
        longest = _MOST_CHARACTERS if is_unspaced(text.words[run[0]]) else _MOST_WORDS
        phrase = text.text[text.spans[run[0]][0] : text.spans[run[-1]][1]]
        if free and len(run) <= longest and len(phrase) >= _SHORTEST:
            yield " ".join(phrase.lower().split())
