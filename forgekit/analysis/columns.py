"""The frames' columns and their types, which are the same in an empty frame as in a full one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from forgekit.machine.rubric import DIMENSIONS

_WHOSE = "run_id idea_id cluster tier panel repeat simulated"
_NAMES = {
    "runs": "run_id idea_id idea panel repeat protocol status verdict stop_reason rounds score shipped audit_margin "
    "calls cost_usd spent_usd cluster tier planted_flaw simulated error first_score ceiling confidence best_version "
    "memo_quotes names_blocker audit_first_margin gate cut floor grafts seed_words reserve_words champion_words "
    "final_words reserve_kept best_score began_sound keeper_line park_line audit audit_p audit_opening_margin "
    "best_text blocker questions added_facts added_assumptions doubtful_usd",
    "rounds": f"{_WHOSE} round_number input_version_id critic_summary critic_scores weighted_score fatal_issues "
    "salvageable_strengths non_salvageable_elements revision_priorities critic_verdict reviser_change_summary "
    "revised_version_id removed_elements preserved_elements unresolved_risks judge_progress_assessment "
    "judge_convergence_assessment judge_recommendation continue_flag DIMENSIONS issue_kinds words revised_words "
    "violations next_scope claims claims_confirmed verdict",
    "rungs": f"{_WHOSE} rung margin rechecked winner conflict outcome challenger axis recheck_margin retried "
    "gain words floor",
    "calls": "run_id panel protocol simulated step attempt role kind model answered_by cached batch input_tokens "
    "output_tokens cost_usd spent_usd latency_s date unusable schema_enforced",
    "judgments": "run_id item cluster tier judge measure role variant repeat score order winner score_a score_b "
    "DIMENSIONS cost_usd latency_s simulated margin growth",
    "baselines": f"{_WHOSE} ladder_run_id against margin margin_ab margin_ba shipped_words baseline_words "
    "rung own_gain",
}
# Numbers that can be missing are floats. Whatever is not listed is text.
_TYPES = {
    "int64": "repeat calls seed_words round_number words violations attempt",
    "bool": "simulated continue_flag rechecked conflict retried cached batch",
    "boolean": "memo_quotes names_blocker began_sound schema_enforced",
    "float64": "rounds score audit_margin cost_usd spent_usd doubtful_usd first_score audit_first_margin cut floor "
    "grafts reserve_words champion_words final_words weighted_score revised_words claims claims_confirmed "
    "rung margin challenger recheck_margin gain input_tokens output_tokens latency_s score_a score_b margin_ab "
    "margin_ba shipped_words baseline_words own_gain reserve_kept best_score keeper_line park_line audit_p "
    "audit_opening_margin growth",
    "object": "critic_scores fatal_issues salvageable_strengths non_salvageable_elements revision_priorities "
    "removed_elements preserved_elements unresolved_risks issue_kinds questions added_facts added_assumptions",
}
FRAMES = tuple(_NAMES)
_FIXED = {"idea", *(column for names in _NAMES.values() for column in names.split())}


def dimension_column(name: str) -> str:
    """A user's dimension may be called as one of our columns is."""
    return f"{name}_mark" if name in _FIXED else name


def columns(name: str, dimensions: Sequence[str]) -> list[str]:
    return _NAMES[name].replace("DIMENSIONS", " ".join(dimensions)).split()


def frame(name: str, rows: Iterable[Mapping[str, Any]] = (), dimensions: Sequence[str] = DIMENSIONS) -> pd.DataFrame:
    types = {column: dtype for dtype, names in _TYPES.items() for column in names.split()}
    types |= dict.fromkeys(dimensions, "int64" if name == "rounds" else "float64")
    if name == "rungs":
        types |= dict.fromkeys(("rung", "margin", "challenger", "floor"), "int64")
    table = pd.DataFrame(list(rows), columns=columns(name, dimensions), dtype=object)
    return table.astype({column: types.get(str(column), "str") for column in table})
