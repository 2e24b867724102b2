"""Which sections there are, and in what order. A builder yields nothing where its evidence is absent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from forgekit.analysis.frames import Evidence
from forgekit.views.figures import Section
from forgekit.views.study_sections import closing_sections, study_sections

# Each is given one folder at a time.
BUILDERS: tuple[Callable[[Evidence], Iterable[Section]], ...] = ()


def sections(studies: Sequence[Evidence], thresholds: Mapping[str, float] | None = None) -> list[Section]:
    found = list(study_sections(studies, thresholds))
    for build in BUILDERS:
        for study in studies:
            suffix = f" ({study.name})" if len(studies) > 1 else ""
            found += [replace(section, title=section.title + suffix) for section in build(study)]
    return [*found, *closing_sections(studies)]
