"""A lab system's export as plain text: without tags and escapes, and with one mark per box."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

EMPTY_BOX, CROSSED_BOX, TICKED_BOX = "☐", "☒", "☑"

_INLINE_TAGS = "a|b|i|u|em|strong|span|font|sup|sub|small|big|mark|label"
_BLOCK_TAGS = "br|p|div|li|ul|ol|dl|dt|dd|h[1-6r]|table|thead|tbody|tr|td|th|html|body|pre"
_ATTRIBUTES = r"(?:\s[^<>]*+)?/?>"
_BEFORE_ANSWER = r"(?= ?(?:yes|no|present|absent) *+(?:[○◯⚪●⚫◉⦿🔘☐,;/\r\n]|\Z))"
_NO_ITEMS_BELOW = r"(?! ?\w++ *+\r?\n\s*+[○◯⚪] *+(?!yes|no|present|absent|can|ind|unk|n/a))"


def _block_tags(match: re.Match[str]) -> str:
    """The white space that a run of block tags draws."""
    tags = re.findall(r"<(/?\w+)", match[0].lower())
    if "li" in tags:
        return "\n• "
    if "tr" not in tags and {"td", "th"} & set(tags):
        return " | "
    return "\n\n" if tags.count("br") > 1 or {"/p", "/ul", "/ol"} & set(tags) else "\n"


def _entity(match: re.Match[str]) -> str:
    """The character that an entity stands for. Some systems escape twice, or in capitals."""
    return html.unescape(html.unescape(match[0].lower())).replace("\xa0", " ")


_Rule = tuple[str, str | Callable[[re.Match[str]], str]]
_RULES: tuple[_Rule, ...] = (
    # HTML and XML. Text that is struck out says nothing.
    (rf"<(?:s|del|strike){_ATTRIBUTES}[^<]*+</\w+>|~~[^~\n]++~~", " "),
    (r"<input\s[^<>]*+>", lambda tag: CROSSED_BOX if "checked" in tag[0].lower() else EMPTY_BOX),
    (r"&(?:amp;)?#?\w{2,8};", _entity),
    (rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", ""),
    (rf"(?:</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}\s*+)++", _block_tags),
    (r"<(\w++)>(?=[^<>\n]*+</)", r"\1: "),
    (r"</\w++>", "\n"),
    # The escapes of HL7, RTF, JSON and Excel, then quotes and Markdown's bold.
    (r"\\\.br\\|\\(?:par|line)\b ?|(?:\\r)?\\n|_x000D_\n?", "\n"),
    (r"\\tab\b ?|\\t", "\t"),
    (r"\\(?:b|i|ul|ulnone|pard|plain|f|fs|cf)\d*+\b ?", ""),
    (r"^[ |+:]*+(?:[-=_─*]{3,}+[ |+:]*+)++\r?(?:\n|\Z)", ""),  # a ruled line
    (r'\*\*|["“”\ufe0f]', ""),
    (r"\[ *+[x*•√✓✔✗✘×] *+\]|\( *+[x•√✓✔✗✘] *+\)|(?<!_)_++ ?[x√✓✔] ?_++|[⊠⌧🗵🗷]", CROSSED_BOX),
    (r"[✅🗹]", TICKED_BOX),
    (r"\[[ _]*+\]|\([ _]*+\)|[□❏❐❑❒▢◻⬜]|(?<!\S)_{2,4}(?= ++[^\W_])", EMPTY_BOX),
    # A circle is a bullet, unless it offers an answer.
    (rf"[○◯⚪]{_BEFORE_ANSWER}", EMPTY_BOX),
    (rf"[●⚫]{_BEFORE_ANSWER}{_NO_ITEMS_BELOW}|[◉⦿🔘]", CROSSED_BOX),
    # Leaders and arrows part a label from its answer, as a table's rule does.
    (r"(?:[.·…] ?){4,}+|……++|__++|---++>?|(?:- ){3,}+|==++>?|--?>|=>|>>++|[→⇒│¦]", " | "),
)
_COMPILED = [(re.compile(old, re.IGNORECASE | re.MULTILINE), new) for old, new in _RULES]
_ORDINARY = re.compile(
    r"[^\W_]*+(?:(?:[\s,;:/?'%!+]|\((?![ xX)])|\)|\.(?! ?\.)|-(?! ?[->]))[^\W_]*+)*+"
)
"""Text that no rule would change. Most reports are, and skip the rules."""


@dataclass(frozen=True)
class PlainText:
    """A report without its markup, and the way back to positions in the original.

    `rounds` has, for each round of replacements, where its pieces start: after and before.
    """

    text: str
    rounds: list[tuple[list[int], list[int]]]

    def original(self, position: int) -> int:
        """Where a position of `text` lies in the report as it was written."""
        for after, before in reversed(self.rounds):
            piece = bisect_right(after, position) - 1
            position = before[piece] + position - after[piece]
            if piece + 1 < len(before):
                position = min(position, before[piece + 1])
        return position

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        return (self.original(start), self.original(end - 1) + 1) if self.rounds else (start, end)


def plain_text(text: str) -> PlainText:
    """Replace markup by what it draws, and remember the way back."""
    text, rounds = text.replace("\xa0", " "), []
    for pattern, replacement in [] if _ORDINARY.fullmatch(text) else _COMPILED:
        pieces: list[str] = []
        after, before = [0], [0]
        for match in pattern.finditer(text):
            kept = text[before[-1] : match.start()]
            new = replacement(match) if callable(replacement) else match.expand(replacement)
            pieces += kept, new
            after += after[-1] + len(kept), after[-1] + len(kept) + len(new)
            before += match.span()
        if pieces:
            text = "".join(pieces) + text[before[-1] :]
            rounds.append((after, before))
    return PlainText(text, rounds)
