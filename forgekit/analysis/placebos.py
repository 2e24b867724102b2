"""What both gates make of a calibration's placebos, and the judge's faults as the simulator would take them."""

import pandas as pd

from forgekit.analysis.intervals import share_interval, table
from forgekit.analysis.noise import RIVALS, ladder_noise, rows_of
from forgekit.analysis.tallies import margins
from forgekit.calibration.conformal import measured_floor
from forgekit.calibration.texts import PLACEBOS
from forgekit.ladder.rubric import GATE_REPEATS


def placebos(judgments: pd.DataFrame, floor: int = 1) -> pd.DataFrame:
    """A row for each judge, placebo and idea that has all six judgments, as the cut counts them.

    `statistic` is their mean margin. Each repeat is one audit under the specification's gate, with the placebo as
    champion, and `shipped` is the share of those that it would have won.
    """
    keys = ["judge", "variant", "cluster", "item"]
    rows = judgments.assign(margin=margins(judgments)).dropna(subset="margin")
    ab, ba = (rows[rows["variant"].isin(PLACEBOS) & (rows["order"] == order)] for order in ("ab", "ba"))
    audits = ab.merge(ba[[*keys, "repeat", "margin"]], on=[*keys, "repeat"], suffixes=("", "_ba"))
    deciding = audits["margin"].where(audits["margin"].abs() > floor, audits["margin_ba"])
    audits = audits.assign(both=audits["margin"] + audits["margin_ba"], shipped=deciding > floor)
    ideas = audits.groupby(keys, sort=False, as_index=False).agg(
        total=("both", "sum"), shipped=("shipped", "mean"), audits=("both", "size")
    )
    ideas = ideas[ideas["audits"] == GATE_REPEATS].drop_duplicates(keys[:-1])
    return ideas[[*keys, "shipped"]].assign(statistic=ideas["total"] / (2 * GATE_REPEATS))


def shipped_by_specification(found: pd.DataFrame) -> pd.DataFrame:
    """From `placebos`: a row for each judge and kind of placebo."""
    kinds = found.groupby(["judge", "variant"], sort=False)
    return table(((*kind, *share_interval(own["shipped"])) for kind, own in kinds), "judge", "variant")


def faults(judgments: pd.DataFrame) -> pd.DataFrame:
    """Each judge's `noise`, `seat` and `floor`, rounded, over `n` ideas: on the rivals, or else the placebos."""
    rivals, others = rows_of(judgments, RIVALS), judgments[judgments["variant"].isin(PLACEBOS)]
    others = others[~others["judge"].isin(rivals["judge"])]
    pairs = pd.concat([rivals, others.assign(measure=RIVALS, item=others["variant"] + others["item"])])
    found = ladder_noise(pairs).set_index("judge")
    sd, seat, floor = (found[found["metric"] == name] for name in ("repeat_sd", "first_seat_points", "floor_sd"))
    # The simulator rounds its margins, which adds a twelfth to their variance.
    noise = (sd["estimate"] ** 2 - 1 / 12).clip(lower=0) ** 0.5
    floors = floor["estimate"].dropna().map(measured_floor)
    return pd.DataFrame({"noise": noise, "seat": seat["estimate"], "floor": floors, "n": sd["n"]}).dropna().round(1)
