"""Where the evidence came from: models, settings and prompts."""

from collections.abc import Iterator, Sequence

from forgekit.analysis.frames import Evidence
from forgekit.analysis.tables import Tables
from forgekit.ideas import Constraints
from forgekit.ladder.rubric import AXES
from forgekit.machine.rubric import WEIGHTS
from forgekit.rubric import default_rubric
from forgekit.text import digest
from forgekit.views.blocks import Block, Heading, Table
from forgekit.views.figures import Section, Subject
from forgekit.views.wording import counted, words


def _shown(name: str, value: object) -> str:
    if isinstance(value, dict):
        if value == WEIGHTS:
            return "the defaults"
        return ", ".join(f"{words(key)} {float(one):.3g}" for key, one in value.items() if key != "simulated")
    if isinstance(value, list | tuple):
        return "the eight defaults" if name == "axes" and tuple(value) == AXES else "; ".join(map(str, value))
    if value is None:
        return "none"
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _settings(study: Evidence) -> dict[str, str]:
    if (manifest := study.manifest) is None:
        return {"source": "judgments made by another tool"}
    found = {
        f"{scope}: {words(name)}": _shown(name, value)
        for scope, settings in manifest.settings.items()
        for name, value in settings.items()
        if name != "calibrated"  # the gate's own row says so
    }
    cards = [card for panel in manifest.panels.values() for card in panel.values()]
    registers = sorted({idea.constraints.model_dump_json() for idea in manifest.ideas.values()})
    bare = registers == [Constraints().model_dump_json()]
    return found | {
        "models": "; ".join(sorted({card.identity for card in cards})),
        "ideas": f"{study.runs['cluster'].nunique():,}",
        "constraints": "none" if bare else f"{counted(len(registers), 'set')}, {digest(*registers, length=4)}",
        "rubric": "the default" if manifest.rubric == default_rubric() else f"own, {digest(manifest.rubric, length=4)}",
        "prompt version": ", ".join(sorted({manifest.wording(card).version() for card in cards})),
        "forgekit version": manifest.forgekit_version,
    }


def settings_table(studies: Sequence[Evidence]) -> Table:
    each = [_settings(study) for study in studies]
    names = dict.fromkeys(name for settings in each for name in settings)
    rows = [(name, *(settings.get(name, "not used") for settings in each)) for name in names]
    return Table(["Setting", *(study.name if len(studies) > 1 else "Value" for study in studies)], rows)


def _models(study: Evidence, prefix: str) -> Iterator[tuple[str, ...]]:
    cards = study.manifest.panels if study.manifest else {}
    for (panel, model), calls in study.calls.groupby(["panel", "model"], sort=False):
        card = next((one for one in cards.get(str(panel), {}).values() if one.name == model), None)
        dates = calls["date"].str[:10]
        yield (
            f"{prefix}{panel}",
            ", ".join(calls["role"].unique()),
            card.identity if card else str(model),
            ", ".join(calls["answered_by"].unique()),
            study.manifest.wording(card).version() if study.manifest and card else "",
            " to ".join(dict.fromkeys([dates.min(), dates.max()])),
        )


def _section(tables: Tables) -> Section:
    study = tables.study
    rows = [row for one in study.sources for row in _models(one, f"{one.name} / " if study.parts else "")]
    parts: list[Block] = []
    if rows:
        parts = [Heading("Models"), Table(["Panel", "Roles", "Model", "Answered as", "Prompts", "Dates"], rows)]
    return Section(
        "provenance", "How this was made", parts=[*parts, Heading("Settings"), settings_table(study.sources)]
    )


SUBJECT = Subject("provenance", _section)
