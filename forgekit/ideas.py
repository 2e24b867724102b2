"""An idea, and the constraints that hold for every version of it."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from forgekit.errors import InputError

LONGEST_IDEA = 20_000

Tier = Literal["weak", "mixed", "strong"]
Flaw = Literal[
    "no_strong_buyer_pain",
    "no_buyer_with_budget_or_authority",
    "generic_solution_syndrome",
    "impossible_adoption_model",
    "no_credible_gtm",
    "bad_unit_logic",
    "regulatory_or_trust_barrier_too_high",
    "product_complexity_outruns_value",
    "revision_non_convergence",
]
TIERS: tuple[Tier, ...] = get_args(Tier)
FLAWS: tuple[Flaw, ...] = get_args(Flaw)


def digest(*parts: object, length: int = 16) -> str:
    """A stable name for strings and numbers. Stored ids rest on it, so it never changes."""
    framed = "".join(f"{len(text)}:{text}" for text in map(str, parts))
    return hashlib.sha256(framed.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def squeeze(text: str) -> str:
    return " ".join(text.split())


def count_words(text: str) -> int:
    return len(text.split())


def fold(text: str) -> str:
    """Text as it is compared: one case, one Unicode form, straight quotes, no invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'})
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return squeeze(text.casefold())


def quotes(quote: str, text: str) -> bool:
    """Whether the words are really there. A word or two would be found in anything, so they do not count."""
    parts = [part.strip(" \"'.,;:") for part in re.split(r"\.\.\.", fold(quote))]
    whole, words = fold(text), " ".join(parts)
    long_enough = count_words(words) >= 3 or len(words) >= min(12, len(whole) - 1)
    return long_enough and all(part in whole for part in parts)


class Frozen(BaseModel):
    """Immutable data. Unknown keys are ignored, so that what a later release adds to a file does no harm."""

    model_config = ConfigDict(frozen=True)


class Given(Frozen):
    """Values that a user types. A mistake is an InputError of one line, and a misspelt name is a mistake."""

    def __init__(self, /, **values: Any) -> None:
        known = type(self).model_fields
        if unknown := sorted(values.keys() - known.keys()):
            raise InputError(f'There is no setting "{unknown[0]}". Choose from: {", ".join(known)}.')
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            place = ".".join(map(str, first["loc"]))
            raise InputError(str(cause or f"{place}: {first['msg']}, not {first['input']!r:.60}.")) from None

    # Without this, pydantic would send stored files through __init__ too, and refuse their unknown keys.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]


def _tidy_lines(value: Any) -> Any:
    if not value:
        return ()
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple | set) or not all(isinstance(item, str) for item in items):
        return value
    tidy = dict.fromkeys(filter(None, map(squeeze, items)))
    return tuple(sorted(tidy) if isinstance(items, set) else tidy)


Lines = Annotated[tuple[str, ...], BeforeValidator(_tidy_lines)]


class Constraints(Given):
    """What every version of an idea must respect. Each field takes one string or a list of them."""

    user_constraints: Lines = ()
    banned_words: Lines = ()
    banned_framings: Lines = ()
    banned_concepts: Lines = ()
    non_goals: Lines = ()
    scope_limits: Lines = ()
    region: Lines = ()
    positioning: Lines = ()
    team: Lines = ()
    budget: Lines = ()
    timeline: Lines = ()
    assumptions: Lines = ()
    other_persistent_rules: Lines = ()

    def __or__(self, other: "Constraints") -> "Constraints":
        return Constraints(**{name: lines + getattr(other, name) for name, lines in self})

    def as_register(self) -> dict[str, list[str]]:
        """The Persistent Constraint Register, under the six keys of the output document."""

        def named(*fields: str) -> list[str]:
            return [f"{name.replace('_', ' ')}: {line}" for name in fields for line in getattr(self, name)]

        return {
            "user_constraints": [*self.user_constraints, *named("positioning")],
            "banned_words": [*self.banned_words],
            "banned_framings": [*self.banned_framings, *named("banned_concepts")],
            "non_goals": [*self.non_goals],
            "scope_limits": [*self.scope_limits, *named("region")],
            "other_persistent_rules": [
                *self.other_persistent_rules,
                *named("team", "budget", "timeline", "assumptions"),
            ],
        }


def banned_in(constraints: Constraints, *texts: str) -> tuple[str, ...]:
    """The banned words and phrases that stand, whole, in any of the texts."""
    folded = [fold(text) for text in texts] if constraints.banned_words else []
    return tuple(word for word in constraints.banned_words if any(map(_whole_phrase(word).search, folded)))


@lru_cache(maxsize=1024)
def _whole_phrase(phrase: str) -> re.Pattern[str]:
    gap = r"[\s\-\u2010-\u2015]+"
    folded = fold(phrase)
    body = gap.join(re.escape(word) for word in re.split(gap, folded) if word) or re.escape(folded or phrase)
    # Chinese and Japanese put no space between words, so their characters neither need nor block a boundary.
    letter = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"
    start = f"(?<!{letter})" if re.match(letter, folded) else ""
    end = f"(?!{letter})" if re.match(letter, folded[-1:]) else ""
    return re.compile(start + body + end)


class Idea(Given):
    """One business idea. `tier`, `planted_flaw` and `meta` are labels for the analysis: no model sees them."""

    text: str
    id: str = ""
    tier: Tier | None = None
    planted_flaw: Flaw | None = None
    constraints: Constraints = Constraints()
    meta: dict[str, str] = Field(default_factory=dict)

    def __init__(self, text: str, **labels: Any) -> None:
        super().__init__(text=text, **labels)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="after")
    def _check_and_name(self) -> "Idea":
        if not fold(self.text):
            raise ValueError("The idea is empty. Describe it in a sentence or a paragraph.")
        if len(self.text) > LONGEST_IDEA:
            raise ValueError(f"The idea has {len(self.text):,} characters. Shorten it to {LONGEST_IDEA:,} or fewer.")
        if re.search(r"[\ud800-\udfff]", self.text):
            raise ValueError("The idea holds bytes that are not text. Enter it as UTF-8.")
        if not self.id:
            own = self.constraints.model_dump_json(exclude_defaults=True)
            self.__dict__["id"] = digest(self.text, own, length=10)
        return self

    @property
    def cluster(self) -> str:
        """Shared by ideas with the same text, which count as one in every interval."""
        return digest(fold(self.text), length=10)
