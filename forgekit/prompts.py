"""Prompts are data: Markdown files with {{blanks}}, filled strictly, with every outside text fenced."""

import json
import re
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from forgekit.errors import InputError
from forgekit.rubric import default_rubric
from forgekit.text import digest

_BLANK = re.compile(r"\{\{(\w+)\}\}")
_SCALE = re.compile(r"^- \W?(\w+).*(?:\n  .*)? / .* / ", re.MULTILINE)
_INCLUDE = re.compile(r"\{\{include (\w+)\}\}")


class Part(str):
    """An input that names another prompt file. It is the one kind of text that enters a prompt unfenced."""


class Prompts:
    """A full set of prompt files, by name without `.md`, and any schemas that a study folder keeps with them."""

    def __init__(self, texts: Mapping[str, str], schemas: Mapping[str, Any] | None = None) -> None:
        self.texts = dict(texts)
        self._schemas = {name: json.dumps(schema) for name, schema in (schemas or {}).items()}
        self._pieces = {name: _BLANK.split(self._expanded(name)) for name in texts}

    def _expanded(self, name: str, inside: tuple[str, ...] = ()) -> str:
        if name not in self.texts or name in inside:
            raise InputError(f'The prompt {inside[-1]}.md cannot include "{name}". Name another prompt file.')
        return _INCLUDE.sub(lambda found: self._expanded(found[1], (*inside, name)), self.texts[name]).strip()

    def fill(self, name: str, inputs: Mapping[str, object]) -> str:
        pieces = self._pieces[name].copy()
        pieces[1::2] = [self._shown(blank, inputs[blank]) for blank in pieces[1::2]]
        return "".join(pieces)

    def _shown(self, blank: str, value: object) -> str:
        if isinstance(value, Part):
            return self.fill(value, {})
        if isinstance(value, int):
            return str(value)
        text = value if isinstance(value, str) else _outline(value, "").lstrip()
        # Text that mentions the fence gets a tag that it cannot contain, so nothing has to be escaped.
        tag = f"data-{digest(text, length=8)}" if re.search(r"<\s*/?\s*data", text, re.IGNORECASE) else "data"
        return f'<{tag} name="{blank}">\n{text}\n</{tag}>'

    def size(self, name: str) -> int:
        return sum(map(len, self._pieces[name]))

    def blanks(self, name: str) -> set[str]:
        return set(self._pieces[name][1::2])

    def scales(self, name: str) -> set[str]:
        """The first word of each dimension or criterion that the prompt describes."""
        return set(_SCALE.findall("".join(self._pieces[name])))

    def schema(self, name: str) -> str | None:
        """As JSON. A repair is answered in the shape of what it repairs."""
        return self._schemas.get(name.removesuffix("_repair"))

    def version(self) -> str:
        return digest(*(part for name in sorted(self.texts) for part in (name, self.texts[name])), length=8)

    def asks_alike(self, other: "Prompts", name: str) -> bool:
        """Whether this one question has the same words and the same schema in both."""
        return self._pieces[name] == other._pieces[name] and self.schema(name) == other.schema(name)


def _outline(value: object, indent: str) -> str:
    if isinstance(value, str | int):
        return " " + str(value).replace("\n", f"\n{indent}")
    deeper = f"{indent}  "
    if isinstance(value, list | tuple) and value:
        return "".join([f"\n{indent}-{_outline(item, deeper)}" for item in value])
    if isinstance(value, BaseModel):
        # A reply to an earlier schema is quoted as it was then, with none of the fields that were added later.
        fields, given = vars(value) | (value.model_extra or {}), value.model_fields_set
        value = {name: item for name, item in fields.items() if name in given}
    if isinstance(value, Mapping) and value:
        return "".join([f"\n{indent}{key}:{_outline(item, deeper)}" for key, item in value.items()])
    return " (none)"


def packaged_files() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*/prompts/*.md"))


@cache
def packaged() -> Prompts:
    return Prompts({path.stem: path.read_text("utf-8") for path in packaged_files()} | default_rubric().prompts())


def read_overrides(folder: str) -> dict[str, str]:
    """The prompt files of a user's folder."""
    paths = sorted(Path(folder).expanduser().glob("*.md"))
    if not paths:
        raise InputError(f'prompts={folder} holds no .md file. "forgekit init FOLDER" copies out prompts to edit.')
    overrides = {}
    for path in paths:
        if path.stem not in packaged().texts:
            raise InputError(f"{path} overrides no prompt. Use one of: {', '.join(sorted(packaged().texts))}.")
        try:
            overrides[path.stem] = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    return overrides


def check_overrides(overrides: Mapping[str, str], kept: Mapping[str, str]) -> None:
    """An edited prompt may use any blank of the study folder's own prompt, or of today's."""
    own, edited = Prompts(kept), Prompts({**kept, **overrides})
    for name in packaged().texts:
        used = edited.blanks(name)
        for blank in sorted(used - own.blanks(name) - packaged().blanks(name)):
            raise InputError(f"The prompt {name}.md has the unknown blank {{{{{blank}}}}}. Use those of the original.")
        for blank in sorted(own.blanks(name) - used):
            warnings.warn(f"The prompt {name}.md lacks {{{{{blank}}}}}, so its model will not see that.", stacklevel=2)
    for name in ("critique", "comparison"):
        if edited.scales(name) - own.scales(name):
            warnings.warn(
                f"The edited prompts change what is scored in {name}.md, but replies keep the rubric's names and no "
                "others. Put your own dimensions and criteria in a rubric file.",
                stacklevel=2,
            )
