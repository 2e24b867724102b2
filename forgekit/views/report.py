"""The report: one HTML file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from forgekit.analysis.frames import Evidence
from forgekit.running.folder import write_atomically
from forgekit.views import contents, markup
from forgekit.views.figures import Figure


@cache
def _script() -> str:
    bundle = vl_convert.javascript_bundle(vl_version="_".join(alt.SCHEMA_VERSION.split(".")[:2]))
    return f"{bundle};\n{markup.render('report.js')}"


def write_report(
    studies: Sequence[Evidence],
    out: Path,
    *,
    title: str | None = None,
    transcripts: bool = True,
    thresholds: Mapping[str, float] | None = None,
) -> Path:
    sections = contents.sections(studies, thresholds)
    specs: list[dict[str, Any]] = []
    places: dict[Figure, range] = {}
    with alt.data_transformers.enable("default", max_rows=None):
        for figure in (part for section in sections for part in section.parts if isinstance(part, Figure)):
            drawn = [chart.to_dict(validate=False) for chart in figure.charts().values()]
            places[figure] = range(len(specs), len(specs) + len(drawn))
            specs += drawn
    script = _script()
    page = markup.render(
        "report.html",
        title=title or ", ".join(study.name for study in studies),
        extent="",
        notices=[],
        sections=sections,
        places=places,
        runs={},
        left_out=[],
        script_hash=f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'",
    )
    data = json.dumps(specs, separators=(",", ":")).replace("<", "\\u003c")
    scripts = f'<script type="application/json" id="specs">{data}</script>\n<script type="module">{script}</script>'
    write_atomically(out, f"{page}\n{scripts}\n</body>\n</html>\n")
    return out
