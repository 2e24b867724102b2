"""The fields that the forms are made of: the command line's options, in a page's words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import marimo as mo

from forgekit import Constraints
from forgekit.notebook.page import row


class Field(NamedTuple):
    """`kind` is "text", "lines", "number" or "tick", or the options of a list. Of a list `start`, many are chosen."""

    label: str
    kind: str | Mapping[str, Any] = "text"
    start: Any = None
    hint: str = ""

    def control(self, value: Any) -> Any:
        if isinstance(self.kind, Mapping):
            chosen = [key for key, one in self.kind.items() if one in (value if isinstance(value, list) else [value])]
            if isinstance(self.start, list):
                return mo.ui.multiselect(dict(self.kind), chosen, label=self.label)
            return mo.ui.dropdown(dict(self.kind), [*chosen, *self.kind][0], False, label=self.label)
        if self.kind == "number":
            return mo.ui.number(value=value, label=self.label)
        if self.kind == "tick":
            return mo.ui.checkbox(bool(value), label=self.label)
        if self.kind == "lines":
            return mo.ui.text_area(value or "", self.hint, label=self.label, rows=2, full_width=True)
        return mo.ui.text(value or "", self.hint, label=self.label)


Fields = dict[str, Field]
PROTOCOLS = {"one critique": "score", "the state machine": "machine", "the ladder": "ladder", "both": "both"}
MEASURES = {"noise": "noise", "gaming": "gaming", "damage": "discrimination", "the cut": "gate"}
ROLES = {
    role: Field(role.capitalize(), hint="the same") for role in ("critic", "reviser", "judge", "contender", "auditor")
}
CONSTRAINTS = {name: Field(name.replace("_", " ").capitalize(), "lines") for name in Constraints.model_fields} | {
    "user_constraints": Field("Anything that every version must respect", "lines"),
    "banned_words": Field("Banned words", "lines", hint="platform, marketplace"),
    "budget": Field("The money that the business has", "lines"),
    "other_persistent_rules": Field("Other rules", "lines"),
}
MACHINE = {
    "rounds": Field("Rounds", {"4, or 5 if the judge asks": None, "3": 3, "5": 5}),
    "keeper_line": Field("Least score for KEEPER (4)", "number"),
    "park_line": Field("Least score for PARK (3)", "number"),
    "weights": Field("Other weights, one a line", "lines", hint="Problem reality: 20"),
}
LADDER = {
    "lite": Field("4 first drafts in place of 8", "tick", False),
    "screen": Field("Screening: decline what is not one clear idea", "tick", True),
    "audit": Field("Audit", {"the default audit": None, "the tested audit": "tested"}),
    "floor": Field("Noise floor (1)", "number"),
    "calibration": Field("Take the cut from the calibration in", hint="a folder"),
    "referee": Field("Referee, to compare with cheaper ways", hint="a model"),
    "axes": Field("Your own axes for the first drafts, one a line", "lines"),
}
SAVING = {
    "out": Field("Study folder", hint="one of its own"),
    "batch": Field("Claude's batches: half the price, and up to a day", "tick", False),
    "concurrency": Field("Calls at once (8)", "number"),
}


def laid_out(fields: Fields) -> str:
    wide = [name for name, field in fields.items() if field.kind == "lines"]
    places = "".join(f"<div>{{{name}}}</div>" for name in wide)
    columns = "repeat(auto-fit,minmax(min(100%,19rem),1fr))"
    areas = f'<div style="display:grid;grid-template-columns:{columns};gap:.6rem 1.6rem">{places}</div>'
    return areas + row(*(name for name in fields if name not in wide))
