"""Time and memory of the whole `forgekit analyze FILE --out report.html` on 1,000,000 made-up judgments.

Run as `python tests/benchmarks/analyze.py [SHAPE...]`, on Linux or macOS. The targets are 30 s and 2 GB.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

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


def measure(shape, folder):
    file, report = Path(folder, "judgments.csv"), Path(folder, "report.html")
    # Written by a process of its own, since a child starts with its parent's peak memory.
    subprocess.run([sys.executable, __file__, "--write", shape, file], check=True)
    start, command = time.monotonic(), [sys.executable, "-m", "forgekit", "analyze", file, "--out", report]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{shape}: the command failed")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(
        f"{shape:44}{usage.ru_utime + usage.ru_stime:5.1f} s of CPU, {time.monotonic() - start:5.1f} s in all, "
        f"peak {peak:.2f} GB, report {report.stat().st_size / 1e6:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        judgments(*SHAPES[sys.argv[2]]).to_csv(sys.argv[3], index=False, float_format="%.5g")
    else:
        for name in sys.argv[1:] or SHAPES:
            with TemporaryDirectory() as folder:
                measure(name, folder)
