"""Frames, then statistics: tables in, tables out."""
