"""Pressure-test business ideas with language models, and measure the judge that scores them."""

__version__ = "0.1.0"
