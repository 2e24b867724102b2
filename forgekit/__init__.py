"""Pressure-test business ideas with language models, and measure the judge that scores them."""
