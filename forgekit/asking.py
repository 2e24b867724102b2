"""How a protocol asks and a model answers: questions, reply forms, requests, replies and the Model protocol."""

import json
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, Generic, Literal, NamedTuple, Protocol, TypeVar, cast

from pydantic import StringConstraints, ValidationError

from forgekit.ideas import Frozen, Idea, digest
from forgekit.prompts import Prompts

R = TypeVar("R", bound=Frozen)
T = TypeVar("T")
Schema = dict[str, Any]
Role = Literal["critic", "reviser", "judge", "contender", "auditor", "writer", "referee"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Unusable(ValueError):
    """A reply that does not fit its form."""


@dataclass(frozen=True, eq=False)
class Form(Generic[R]):
    """A static reply class, narrowed for one question. Make it with `form`, which builds each schema once."""

    reply_type: type[R]
    without: tuple[str, ...]
    narrowed: Mapping[str, tuple[str, ...]]

    @cached_property
    def schema(self) -> Schema:
        schema = self.reply_type.model_json_schema()
        fields = schema["properties"]
        for name in self.without:
            del fields[name]
        for name, allowed in self.narrowed.items():
            if entry := _closed(fields[name]).get("additionalProperties"):
                fields[name] = {"type": "object", "properties": dict.fromkeys(allowed, entry)}
            else:
                fields[name] = {"type": "string", "enum": list(allowed)}
        return _closed(schema)

    @cached_property
    def schema_json(self) -> str:
        return json.dumps(self.schema)

    def read(self, text: str) -> R:
        try:
            return self._checked(self.reply_type.model_validate_json(text))
        except (ValidationError, Unusable):
            pass
        try:
            # A model that is not held to the schema often puts its answer in a Markdown fence.
            bare = text.strip().removeprefix("```json").strip("`")
            recased = _recased(json.loads(bare), self.schema, self.schema.get("$defs", {}))
            return self._checked(self.reply_type.model_validate_json(json.dumps(recased)))
        except (json.JSONDecodeError, RecursionError):
            raise Unusable("not JSON") from None
        except ValidationError as error:
            first = error.errors()[0]
            raise Unusable(f"{'.'.join(map(str, first['loc'])) or 'reply'}: {first['msg']}") from None

    def _checked(self, reply: R) -> R:
        for name, value in reply.__dict__.items():
            if (value is None) != (name in self.without):
                raise Unusable(f"{name}: {'missing' if value is None else 'not asked for'}")
        for name, allowed in self.narrowed.items():
            value = getattr(reply, name)
            if not (value.keys() == set(allowed) if isinstance(value, dict) else value in allowed):
                raise Unusable(f"{name}: does not keep to {', '.join(allowed)}")
        return reply


@lru_cache(maxsize=4096)
def _form(reply_type: Any, **narrowed: tuple[str, ...] | bool) -> Form[Any]:
    without = tuple(name for name, allowed in narrowed.items() if not allowed)
    return Form(reply_type, without, {name: kept for name, kept in narrowed.items() if kept and kept is not True})


def form(reply_type: type[R], **narrowed: tuple[str, ...] | bool) -> Form[R]:
    """Narrow a field to some choices, or a dict to exactly some keys. False or () leaves an optional field out."""
    return _form(cast(Any, reply_type), **narrowed)


def _closed(schema: Schema) -> Schema:
    """Every field required, no other allowed, and nothing cosmetic, since the schema is part of the cache key."""
    if "anyOf" in schema:
        return _closed(schema["anyOf"][0])
    closed = {key: value for key, value in schema.items() if key not in ("title", "description", "default")}
    if "items" in closed:
        closed["items"] = _closed(closed["items"])
    for group in {"properties", "$defs"} & closed.keys():
        closed[group] = {name: _closed(part) for name, part in closed[group].items()}
    if "properties" in closed:
        closed |= {"required": list(closed["properties"]), "additionalProperties": False}
    return closed


def _recased(value: Any, schema: Schema, definitions: Schema) -> Any:
    """Some models vary the letter case of a choice. Such a reply was paid for, and its meaning is plain."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {key: _recased(item, fields[key], definitions) for key, item in value.items() if key in fields}
    if isinstance(value, list):
        return [_recased(item, schema.get("items", {}), definitions) for item in value]
    choices = schema.get("enum", [schema["const"]] if "const" in schema else [])
    return next((choice for choice in choices if str(choice).casefold() == str(value).casefold()), value)


class Question(NamedTuple, Generic[R]):
    """What a protocol wants to know. `step` is unique in its run, and `kind` names the prompt file."""

    role: Role
    step: str
    kind: str
    form: Form[R]
    inputs: Mapping[str, Any]


# A protocol: it yields questions that can be asked at once, is sent their answers, and returns its record.
Asking = Generator[Sequence[Question[Any]], Sequence[Any], T]


def ask(question: Question[R]) -> Asking[R]:
    return cast(R, (yield [question])[0])


def ask_all(questions: Sequence[Question[R]]) -> Asking[list[R]]:
    return list((yield questions)) if questions else []


def drive(asking: Asking[T], answer: Callable[[Question[Any]], Any]) -> T:
    """Run one protocol to its end, inline: no cache, no budget, no second attempt."""
    try:
        questions = next(asking)
        while True:
            questions = asking.send([answer(question) for question in questions])
    except StopIteration as end:
        return cast(T, end.value)


class Demand(NamedTuple):
    """How often a run asks one kind of question, and roughly how many tokens go in beside the prompt, and come out."""

    role: Role
    kind: str
    least: int
    expected: float
    most: int
    tokens_in: int
    tokens_out: int


@dataclass
class Request:
    """What a model is asked. `prompt`, `schema` and `seed` are public; the fields are forgekit's own."""

    question: Question[Any]
    idea: Idea
    repeat: int
    attempt: int
    prompts: Prompts

    @cached_property
    def prompt(self) -> str:
        """The whole message, to be sent as the user's turn."""
        return self.prompts.fill(self.question.kind, self.question.inputs)

    @property
    def schema(self) -> Schema:
        """The JSON Schema that the reply must fit. It is shared: copy it before changing it."""
        return self.question.form.schema

    @property
    def seed(self) -> int:
        """Differs with the idea, repeat, step and attempt, and never with the panel."""
        return int(digest(self.idea.text, self.repeat, self.question.step, self.attempt, length=8), 16) >> 1

    def key(self, model_identity: str) -> str:
        """The same for requests that one reply can serve. Study folders store it, so it never changes."""
        draw = (self.repeat, self.question.step, self.attempt)
        return digest(model_identity, self.prompt, self.question.form.schema_json, *draw, length=32)


@dataclass(frozen=True)
class Reply:
    """What a model said. Without token counts the cost is unknown. A `problem`, such as a refusal, makes it unusable.

    `input_tokens` includes `cached_tokens`, those that the provider read from its own prompt cache.
    """

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str = ""
    problem: str | None = None
    cached_tokens: int = 0


class Model(Protocol):
    """Any object with these two members can fill a role. `complete` is called from several threads."""

    @property
    def name(self) -> str: ...

    def complete(self, request: Request) -> Reply: ...
