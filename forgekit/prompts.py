"""Prompts are data: Markdown files with {{blanks}}, filled strictly, with every outside text fenced."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from forgekit.errors import InputError
from forgekit.ideas import digest

_BLANK = re.compile(r"\{\{(\w+)\}\}")
_INCLUDE = re.compile(r"\{\{include (\w+)\}\}")


class Part(str):
    """An input that names another prompt file. It is the one kind of text that enters a prompt unfenced."""


class Prompts:
    """A full set of prompt files, by name without `.md`."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = dict(texts)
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

    def version(self, protocol: str | None = None) -> str:
        names = sorted(name for name in self.texts if protocol is None or name in packaged_names(protocol))
        return digest(*(part for name in names for part in (name, self.texts[name])), length=8)

    def overridden(self, overrides: Mapping[str, str]) -> "Prompts":
        if not overrides:
            return self
        edited = Prompts({**self.texts, **overrides})
        for name, pieces in self._pieces.items():
            needed, found = set(pieces[1::2]), set(edited._pieces[name][1::2])
            for blank in sorted(needed ^ found):
                fault = "lacks" if blank in needed else "has the unknown blank"
                raise InputError(f"The prompt {name}.md {fault} {{{{{blank}}}}}. Keep the blanks of the original.")
        return edited


def _outline(value: object, indent: str) -> str:
    if isinstance(value, BaseModel):
        value = value.__dict__
    if isinstance(value, Mapping) and value:
        return "".join(f"\n{indent}{key}:{_outline(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list | tuple) and value:
        return "".join(f"\n{indent}-{_outline(item, indent + '  ')}" for item in value)
    if isinstance(value, str | int):
        return " " + str(value).replace("\n", f"\n{indent}")
    return " (none)"


def packaged_files(protocol: str = "*") -> list[Path]:
    return sorted(Path(__file__).parent.glob(f"{protocol}/prompts/*.md"))


@cache
def packaged_names(protocol: str) -> frozenset[str]:
    return frozenset(path.stem for path in packaged_files(protocol))


@cache
def packaged() -> Prompts:
    return Prompts({path.stem: path.read_text("utf-8") for path in packaged_files()})


def read_overrides(folder: str) -> dict[str, str]:
    """The prompt files of a user's folder that differ from the packaged ones."""
    paths = sorted(Path(folder).expanduser().glob("*.md"))
    if not paths:
        raise InputError(f'prompts={folder} holds no .md file. "forgekit init FOLDER" copies out prompts to edit.')
    overrides = {}
    for path in paths:
        if path.stem not in packaged().texts:
            raise InputError(f"{path} overrides no prompt. Use one of: {', '.join(sorted(packaged().texts))}.")
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
        if text != packaged().texts[path.stem]:
            overrides[path.stem] = text
    return overrides
