"""The sections of a study."""

from collections.abc import Iterator, Mapping, Sequence

from forgekit.analysis.frames import Evidence
from forgekit.views.figures import Section


def study_sections(studies: Sequence[Evidence], thresholds: Mapping[str, float] | None) -> Iterator[Section]:
    yield from ()


def closing_sections(studies: Sequence[Evidence]) -> Iterator[Section]:
    yield from ()
