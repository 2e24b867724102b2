"""Widgets and views for marimo notebooks. Every text that they show stays text."""

from forgekit.notebook.controls import GoAhead, Source, sample_ideas, stop_on_error
from forgekit.notebook.display import downloads, notices, show, transcript

__all__ = ["GoAhead", "Source", "downloads", "notices", "sample_ideas", "show", "stop_on_error", "transcript"]
