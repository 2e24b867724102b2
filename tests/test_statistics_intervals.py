import math

import numpy as np
import pytest
from scipy import stats

from forgekit.analysis.intervals import (
    holm,
    idea_mean,
    mean_interval,
    pooled_share,
    share_interval,
    table,
    wilson,
)


@pytest.mark.parametrize(("hits", "n"), [(0, 10), (3, 10), (48, 48), (1, 1)])
def test_wilson_matches_scipy(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert wilson(hits, n)[:4] == pytest.approx((hits / n, expected.low, expected.high, n))


def test_a_share_counts_each_idea_once_however_often_it_ran():
    assert share_interval([1, 1, 1, 0, 1, math.nan], list("aaabbc")) == wilson(1.5, 2)


def test_one_huge_cluster_is_not_many_ideas():
    lopsided = pooled_share([500] + [1] * 19, [1000] + [2] * 19, range(20))
    assert (lopsided.estimate, lopsided.n) == (0.5, 20)
    assert lopsided.high - lopsided.low > 0.85


def test_the_interval_of_a_mean_is_students_and_copies_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=12)
    test = stats.ttest_1samp(values, 0)
    copied = idea_mean(np.tile(values, 5), np.tile(np.arange(12), 5))
    assert copied.interval()[:4] == pytest.approx((values.mean(), *test.confidence_interval(), 12))
    assert copied.p_value() == pytest.approx(test.pvalue)


@pytest.mark.parametrize(("values", "reason"), [([], "nothing"), ([2.0], "one idea"), ([0.1] * 30, "same value")])
def test_a_mean_without_spread_has_a_reason_in_place_of_an_interval(values, reason):
    found = mean_interval(values)
    assert math.isnan(found.low) and math.isnan(found.high)
    assert reason in found.note


def test_holm_steps_down_and_skips_tests_that_were_not_run():
    assert holm([0.01, 0.04, math.nan, 0.03, 0.005]) == pytest.approx([0.03, 0.06, math.nan, 0.06, 0.02], nan_ok=True)


def test_an_empty_table_keeps_its_columns():
    assert list(table([], "judge")) == ["judge", "estimate", "low", "high", "n", "note"]
