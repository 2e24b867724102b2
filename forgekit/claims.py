"""Figures in a model's text that the author never gave, and whether it words them as assumptions or as facts.

A figure is matched by its value and by whether it is money, a percentage, a length of time or a count, so "14 trusts"
hides behind an author's "14 labs". Number words and hedges are known in English only: elsewhere, every added numeral
counts as a fact.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_SMALL} eighteen nineteen".split(), 1)}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6}
_SCALES |= {"b": 10**9, "bn": 10**9, "billion": 10**9}
_FIGURE = re.compile(
    r"(?P<sign>[$£€¥₹] ?|\b(?:USD|GBP|EUR) )?(?<![a-z\d.])"
    r"(?:(?P<digits>\d{1,3}(?:[, ]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"|(?P<word>(?:{'|'.join(_WORDS)})(?:-(?:{'|'.join(_SMALL.split()[:9])}))?|a(?= dozen| hundred| thousand))\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
    r"(?:(?P<percent> ?(?:%|per ?cent\b))|(?P<money> ?(?:(?:dollars|pounds|euros|USD|GBP|EUR)\b|[$£€](?!\d)))"
    r"|(?P<time>[ -](?:second|minute|hour|day|week|month|year)s?\b(?!.old)))?",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?[-\u2013] ?| (?:to|or|and) ")
# These mark a whole sentence as not yet known.
_ASSUMED = re.compile(
    r"\b(?:assum\w*|hypothes\w*|propos\w*|untested|unproven|whether"
    r"|to (?:be )?(?:test|verif|validat|confirm|check)\w*)\b",
    re.I,
)
# These reach only as far as what follows them, and the clause that they stand in.
_HEDGE = re.compile(
    r"\b(?:test|we (?:will|would|plan|aim|expect|hope|estimate)|estimated?|target|would|might|if)\b", re.I
)
# These claim that something has happened. Only an assumption or a condition ahead of the figure takes that back.
_CLAIM = re.compile(
    r"\b(?:already|(?:we|I) (?:have|had)|signed|so far|to date|last (?:year|month)|ARR|MRR|pays? us|paid us)\b", re.I
)
_CONDITION = re.compile(r"\b(?:if|we (?:will|would|plan|aim|expect|hope))\b", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。\n]")
_CLAUSE_END = re.compile(r";|,? (?:and|but) ")


class Added(NamedTuple):
    """Each figure with the words that follow it."""

    facts: list[str]
    assumptions: list[str]


class _Figure(NamedTuple):
    value: Decimal
    kind: str


def _figures(text: str) -> Iterator[tuple[_Figure, re.Match[str]]]:
    for found in _FIGURE.finditer(text):
        if found["digits"]:
            value = Decimal(re.sub("[, ]", "", found["digits"]))
        else:
            value = Decimal(sum(_WORDS.get(part, 1) for part in found["word"].lower().split("-")))
        value *= _SCALES.get((found["scale"] or "").lower(), 1)
        kind = next((kind for kind in ("percent", "money", "time") if found[kind]), "count")
        kind = "money" if found["sign"] else kind
        # "One" is more often an article or a pronoun than a claim.
        if found["digits"] or value > 1 or kind in ("percent", "money"):
            yield _Figure(value, kind), found


def _with_ranges(text: str) -> list[tuple[_Figure, re.Match[str]]]:
    """Both ends of "5-10%" are percentages, and both of "$5-10" are money."""
    found = list(_figures(text))
    for place, ((low, first), (high, second)) in enumerate(pairwise(found)):
        if not _RANGE.fullmatch(text[first.end() : second.start()]):
            continue
        if low.kind == "count" and not second["sign"]:
            found[place] = low._replace(kind=high.kind), first
        elif first["sign"] and high.kind == "count" and "and" not in text[first.end() : second.start()]:
            found[place + 1] = high._replace(kind="money"), second
    return found


def _assumed(before: str, after: str) -> bool:
    """By the words of its sentence that stand before a figure, and those from the figure on."""
    opening, closing = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
    if _CLAIM.search(opening + closing):
        return bool(_ASSUMED.search(opening) or _CONDITION.search(opening))
    return bool(_ASSUMED.search(before + after) or _HEDGE.search(before + closing))


def added_figures(text: str, authors_text: str) -> Added:
    known = {figure for figure, _ in _with_ranges(unicodedata.normalize("NFKC", authors_text))}
    added = Added([], [])
    text = text.partition(" [simulated:")[0]  # the simulator's mark, which is no claim
    for sentence in _SENTENCE_END.split(unicodedata.normalize("NFKC", text)):
        for figure, found in _with_ranges(sentence):
            if figure in known:
                continue
            before, after = sentence[: found.start()], sentence[found.start() :]
            words = " ".join(after.split()[:4])[:48].rstrip(".,;:")
            (added.assumptions if _assumed(before, after) else added.facts).append(words)
    return added
