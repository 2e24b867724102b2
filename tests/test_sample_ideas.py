import csv
import re
from collections import Counter
from pathlib import Path

import pytest
from scipy.stats import kruskal

from forgekit.ideas import FLAWS, TIERS

with (Path(__file__).parents[1] / "data" / "ideas.csv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file))


def test_there_are_48_different_paragraphs():
    assert len(ROWS) == len({row["id"] for row in ROWS}) == len({row["idea"] for row in ROWS}) == 48
    assert all(55 <= len(row["idea"].split()) <= 85 for row in ROWS)


def test_each_flaw_is_planted_in_two_weak_and_two_mixed_ideas():
    planted = {(tier, flaw): 2 for tier in ("weak", "mixed") for flaw in FLAWS[:8]}
    assert Counter((row["tier"], row["planted_flaw"]) for row in ROWS) == planted | {("strong", ""): 16}


def test_every_block_of_three_holds_each_tier_in_varying_order():
    blocks = {tuple(row["tier"] for row in ROWS[start : start + 3]) for start in range(0, 48, 3)}
    assert all(set(block) == set(TIERS) for block in blocks)
    assert len(blocks) == 6


@pytest.mark.parametrize(
    "counted", [r"\S+", r".", r"\d+", r"[A-Z]"], ids=["words", "characters", "numbers", "capitals"]
)
def test_length_and_surface_do_not_predict_tier(counted):
    counts = [[len(re.findall(counted, row["idea"])) for row in ROWS if row["tier"] == tier] for tier in TIERS]
    assert kruskal(*counts).pvalue > 0.2
