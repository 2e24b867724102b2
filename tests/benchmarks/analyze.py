"""Time and memory of the statistics on 1,000,000 made-up judgments, in several shapes.

Run as `python tests/benchmarks/analyze.py`. Each shape gets a process of its own, so that its peak memory is its own.
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd

from forgekit.analysis.comparison import agreement, differences
from forgekit.analysis.leaderboard import leaderboard, recommend
from forgekit.analysis.metrics import metrics

ROWS = 1_000_000
# Items, judges and the kind of judgment. Repeats make up the rest of the rows.
SHAPES = {
    "10 items, 2 judges, whole scores": (10, 2, "whole"),
    "300,000 items, continuous scores": (300_000, 1, "continuous"),
    "500,000 items, 2 judges, continuous scores": (500_000, 2, "continuous"),
    "50 judges, whole scores, 4 repeats": (5_000, 50, "whole"),
    "50 judges, continuous scores, no repeats": (20_000, 50, "continuous"),
    "250,000 pairs, 2 judges": (250_000, 2, "pairs"),
    "10,000 pairs, 50 judges": (10_000, 50, "pairs"),
}


def judgments(items, judges, kind):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    item, turn = row % items, row // (items * judges)
    truth = rng.normal(size=items)[item]
    seen = np.where(rng.random(ROWS) < 0.01, np.nan, truth + rng.normal(size=ROWS))
    names = {"item": item, "cluster": item // 2, "judge": row // items % judges}
    frame = pd.DataFrame({name: pd.array(np.arange(v.max() + 1).astype(str)).take(v) for name, v in names.items()})
    if kind != "pairs":
        return frame.assign(repeat=turn, score=seen.round() if kind == "whole" else seen, gold=truth)
    order, gold = pd.array(["ab", "ba"]).take(turn % 2), pd.array(["b", "a"]).take((truth > 0).astype(int))
    return frame.assign(repeat=turn // 2, order=order, score_a=seen.round(), score_b=0.0, gold=gold)


def measure(shape):
    frame, seconds, tables = judgments(*SHAPES[shape]), {}, {}
    for make in (metrics, agreement, differences, leaderboard):
        start = time.process_time()
        tables[make] = make(frame)
        if make is leaderboard:
            recommend(tables[leaderboard], tables[differences])
        seconds[make.__name__] = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    parts = ", ".join(f"{name} {spent:.1f}" for name, spent in seconds.items())
    print(f"{shape:44}{sum(seconds.values()):5.1f} s of CPU ({parts}), peak {peak:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        for name in SHAPES:
            subprocess.run([sys.executable, __file__, name], check=True)
