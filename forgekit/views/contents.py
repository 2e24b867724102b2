"""Which sections there are, and in what order. A builder yields nothing where its evidence is absent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from forgekit.analysis.frames import Evidence
from forgekit.views.figures import Section
from forgekit.views.gate_sections import gate_section
from forgekit.views.judge_sections import judge_sections
from forgekit.views.noise_sections import noise_sections, planning_section
from forgekit.views.probe_sections import probe_sections
from forgekit.views.study_sections import closing_sections, study_sections
from forgekit.views.worth_sections import baselines_section, what_if_section

# Each is given one folder at a time.
BUILDERS: tuple[Callable[[Evidence], Iterable[Section]], ...] = (
    baselines_section,
    what_if_section,
    judge_sections,
    noise_sections,
    probe_sections,
    gate_section,
    planning_section,
)
# A command prints its findings and then writes its report, and a million judgments are too many to analyse twice.
_BUILT: WeakKeyDictionary[Evidence, list[Section]] = WeakKeyDictionary()


def sections(studies: Sequence[Evidence], thresholds: Mapping[str, float] | None = None) -> list[Section]:
    found = list(study_sections(studies, thresholds))
    for study in studies:
        if study not in _BUILT:
            _BUILT[study] = [section for build in BUILDERS for section in build(study)]
        suffix = f" ({study.name})" if len(studies) > 1 else ""
        found += [replace(section, title=section.title + suffix) for section in _BUILT[study]]
    return [*found, *closing_sections(studies)]
