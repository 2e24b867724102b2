"""Words, quotations and phrases: how any text is counted, compared and named."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import accumulate

# Scripts that put no space between words: Thai, Lao, Myanmar and Khmer, then Japanese and Chinese.
_THAI_LIKE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = re.compile(f"[{_THAI_LIKE}\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]")
_THAI_PAIR = re.compile(f"[{_THAI_LIKE}]{{2}}")
_HANGUL = re.compile("[\uac00-\ud7a3]")
# How the particles and the copula begin, which Korean writes onto the end of a noun.
_PARTICLES = "은는이가을를의에로으와과도만들인입"
_ARABIC_ARTICLE = re.compile(r"\b[\u0648\u0641]?(?:[\u0628\u0643]?\u0627\u0644|\u0644\u0644)$")
_QUOTE_MARKS = dict.fromkeys(map(ord, "„‟«»\u2039\u203a\u201a「」『』《》〈〉"), '"')
_GAP = r"[\s\-\u2010-\u2015]+"


def digest(*parts: object, length: int = 16) -> str:
    """A stable name for strings and numbers. Stored ids rest on it, so it never changes."""
    framed = "".join(f"{len(text)}:{text}" for text in map(str, parts))
    return hashlib.sha256(framed.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def squeeze(text: str) -> str:
    return " ".join(text.split())


def listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def gist(text: str, length: int = 90) -> str:
    text = squeeze(text)
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def printable(text: str) -> str:
    """Without the control characters that would drive a terminal or reorder a line."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "", text)


def _segments(text: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text, "und"))


def words(text: str) -> list[str]:
    """What stands between spaces, or in a script that has none, between ICU's word boundaries."""
    if text.isascii() or not _UNSPACED.search(text):
        return text.split()
    found = []
    for run in text.split():
        if _UNSPACED.search(run):
            found += [segment for segment in _segments(run) if any(map(str.isalnum, segment))]
        else:
            found.append(run)
    return found


def spaced_words(text: str) -> list[str]:
    """Every word and mark, each with the space that follows it, so that they join up again in any script."""
    found = []
    for run in text.split():
        *first, last = _segments(run) if _UNSPACED.search(run) else [run]
        found += [*first, f"{last} "]
    return found


def count_words(text: str, edition: int = 2) -> int:
    """A count reaches the writer's prompt, so a folder under the first edition of the rules goes by spaces alone."""
    return len(text.split() if edition == 1 else words(text))


def vocabulary(text: str) -> set[str]:
    """The different words, without case or punctuation."""
    # To a regular expression, the vowel signs of Thai and Hindi are no part of a word.
    signs = "".join(char for char in set(text) if unicodedata.category(char) in ("Mn", "Mc"))
    return set(re.findall(rf"\w[\w{signs}]*", " ".join(words(text.casefold()))))


def fold(text: str) -> str:
    """Text as it is compared: one case, one Unicode form, straight quotes, no invisible characters.

    `Idea.cluster` rests on it, so it never changes.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'})
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return squeeze(text.casefold())


def _caseless(text: str) -> str:
    """Folded, less the dot that İ leaves behind, and with the Thai and Lao vowel that folding splits made whole."""
    return fold(text).replace("i\u0307", "i").replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def _caseless_in_turkish(text: str) -> str:
    return _caseless(unicodedata.normalize("NFC", text).replace("I", "\N{LATIN SMALL LETTER DOTLESS I}"))


def _casings(*texts: str) -> list[Callable[[str], str]]:
    return [_caseless] if all(map(str.isascii, texts)) else [_caseless, _caseless_in_turkish]


def quotes(quote: str, text: str) -> bool:
    """Whether the words are really there. A word or two would be found in anything, so they do not count."""

    def found(quote: str, whole: str) -> bool:
        parts = [part.strip(" \"'.,;:!?\u3001\u3002\u0964\u060c") for part in quote.split("...")]
        said = " ".join(parts)
        long_enough = count_words(said) >= 3 or len(said) >= min(12, len(whole) - 1)
        return long_enough and all(part in whole for part in parts)

    quote, text = quote.translate(_QUOTE_MARKS), text.translate(_QUOTE_MARKS)
    return any(found(case(quote), case(text)) for case in _casings(quote, text))


def has_phrase(text: str, phrase: str, edition: int = 2) -> bool:
    """Whether the phrase stands whole in the text, in any case and Unicode form.

    The answer decides whether a repair is asked for, so a folder under the first edition of the rules keeps its own.
    """
    if edition == 1:
        return _first_edition(phrase).search(fold(text)) is not None
    return any(_stands_whole(case(text), case(phrase) or phrase) for case in _casings(text, phrase))


def _pattern(phrase: str) -> str:
    return _GAP.join(re.escape(word) for word in re.split(_GAP, phrase) if word) or re.escape(phrase)


def _stands_whole(text: str, phrase: str) -> bool:
    for found in re.finditer(f"(?=({_pattern(phrase)}))", text):
        start, end = found.span(1)
        inflected = _HANGUL.match(phrase[-1]) and (len(phrase) > 1 or text[end : end + 1] in _PARTICLES)
        # Korean writes compounds as one word, and Arabic joins its article and some prepositions to the noun.
        prefixed = (_HANGUL.match(phrase) and len(phrase) > 2) or _ARABIC_ARTICLE.search(
            text[max(start - 5, 0) : start]
        )
        if (prefixed or not _inside_a_word(text, start)) and (inflected or not _inside_a_word(text, end)):
            return True
    return False


def _inside_a_word(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return False
    pair = text[place - 1 : place + 1]
    if _THAI_PAIR.match(pair):
        return place not in accumulate(map(len, _segments(text)))
    # A Chinese or Japanese word keeps its meaning inside a compound, and a change of script ends a word.
    if _UNSPACED.search(pair) or len(_HANGUL.findall(pair)) == 1:
        return False
    return all(char.isalnum() or (unicodedata.category(char) in ("Mn", "Mc") and char != "\ufe0f") for char in pair)


@lru_cache(maxsize=1024)
def _first_edition(phrase: str) -> re.Pattern[str]:
    folded = fold(phrase)
    letter = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"
    start = f"(?<!{letter})" if re.match(letter, folded) else ""
    end = f"(?!{letter})" if re.match(letter, folded[-1:]) else ""
    return re.compile(start + _pattern(folded or phrase) + end)
