"""A small run of benchmarks/coverage.py. Its limits allow for the chance error of 100 studies."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def simulated():
    return runpy.run_path(str(Path(__file__).parent / "benchmarks" / "coverage.py"))["run"](pool_size=480, studies=100)


def test_intervals_cover_the_simulators_truth(simulated):
    coverage, _ = simulated
    assert coverage.min() >= 0.87
    assert coverage.groupby("table").mean().min() >= 0.93


def test_a_bias_of_one_point_is_found_and_a_clean_judge_is_left_alone(simulated):
    _, rates = simulated
    assert min(rates["bias found as critic"], rates["bias found as ladder"]) >= 0.9
    assert rates["clean judge flagged"] <= 0.1
    assert rates["clean probes within tolerance"] >= 0.8
