"""One stored run as rows of the frames."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from forgekit.analysis.columns import dimension_column
from forgekit.calibration.texts import TrialRecord
from forgekit.claims import added_figures
from forgekit.ideas import Idea
from forgekit.ladder.record import Judgment, LadderRecord
from forgekit.ladder.referee import BaselineRecord
from forgekit.machine.record import MachineRecord, Round, ScoreRecord
from forgekit.machine.replies import Critique
from forgekit.machine.rubric import MachineSettings
from forgekit.machine.rules import began_sound
from forgekit.running.stored import RunFile
from forgekit.text import count_words, quotes

Row = dict[str, Any]
_ALWAYS_ASKED = {"specification": 1, "tested": 4, "cut": 6}


def _marks(critique: Critique) -> Row:
    return {dimension_column(name): score for name, score in critique.scores.items()}


def _result(text: str, idea: Idea) -> Row:
    added = added_figures(text, idea.authors_text)
    return {"best_text": text, "added_facts": added.facts, "added_assumptions": added.assumptions}


def run_row(run: RunFile) -> Row:
    row = {
        "status": run.status,
        "error": run.error,
        "calls": len(run.calls),
        "cost_usd": run.total("cost_usd"),
        "spent_usd": run.total("spent_usd"),
        "doubtful_usd": run.doubtful_usd,
    }
    if isinstance(record := run.record, ScoreRecord):
        scores = dict.fromkeys(("score", "first_score", "best_score"), record.first.weighted_score)
        return row | scores | {"best_text": run.idea.text, "blocker": record.first.critique.issues[0].issue}
    if isinstance(record, MachineRecord):
        settings = MachineSettings.model_validate(run.settings)
        return row | {
            "verdict": record.verdict,
            "stop_reason": record.stop_reason,
            "rounds": len(record.rounds),
            "score": record.score,
            "first_score": record.rounds[0].weighted_score,
            **_result(record.best_version.full_prompt_text, run.idea),
            "blocker": record.memo.core_blocking_reason.strip() or None,
            "questions": list(record.memo.questions_for_author),
            "best_score": record.best_score,
            "began_sound": began_sound(record.rounds[0], settings),
            "keeper_line": settings.keeper_line,
            "park_line": settings.park_line,
            "ceiling": record.ceiling.verdict,
            "confidence": record.memo.confidence,
            "best_version": record.best_version_id,
            "final_words": count_words(record.best_version.full_prompt_text),
            "memo_quotes": record.memo_quotes,
            "names_blocker": bool(record.memo.core_blocking_reason.strip()),
        }
    if isinstance(record, LadderRecord) and record.audit:
        opening = record.audit.judgments[: _ALWAYS_ASKED[record.audit_rule]]
        return row | {
            **_result(record.shipped_text or "", run.idea),
            "shipped": record.audit.shipped,
            "audit_margin": record.audit.margin,
            "audit_first_margin": record.audit.judgments[0].margin,
            "audit_opening_margin": fmean(judgment.margin for judgment in opening),
            "audit_p": record.audit.p if record.audit.independent else None,
            "audit": record.audit_rule,
            "gate": "calibrated" if record.gate else record.audit_rule,
            "cut": record.gate and record.gate.cut,
            "floor": record.floor,
            "grafts": len(record.ledger),
            "reserve_words": count_words(record.reserve),
            "reserve_kept": record.reserve_kept,
            "champion_words": count_words(record.champion.text),
            "final_words": count_words(record.shipped_text or ""),
        }
    return row


def round_rows(run: RunFile) -> Iterator[Row]:
    rounds: Sequence[Round] = ()
    if isinstance(record := run.record, MachineRecord):
        rounds, texts, verdict = record.rounds, [one.full_prompt_text for one in record.versions], record.verdict
    elif isinstance(record, ScoreRecord):
        rounds, texts, verdict = [record.first], [run.idea.text], None
    for past in rounds:
        revised = texts[past.number] if past.revision else None
        following = rounds[past.number] if past.number < len(rounds) else None
        yield {
            **past.log(continued=following is not None),
            **_marks(past.critique),
            "verdict": verdict,
            "issue_kinds": [issue.kind for issue in past.critique.issues],
            "words": count_words(texts[past.number - 1]),
            "revised_words": revised and count_words(revised),
            "violations": len(past.violations),
            **_seen_by_next_critic(past, following, revised or ""),
        }


def _seen_by_next_critic(past: Round, following: Round | None, revised: str) -> Row:
    claims = past.assessment.real_improvements if past.assessment else ()
    drift = following.critique.drift if following else None
    if drift is None:
        return {"claims": len(claims) if past.assessment else None}
    confirmed = [claim.kind in drift.improvements and quotes(claim.quote, revised) for claim in claims]
    return {"claims": len(claims), "claims_confirmed": sum(confirmed), "next_scope": drift.scope}


def rung_rows(run: RunFile) -> Iterator[Row]:
    if not isinstance(record := run.record, LadderRecord):
        return
    for rung in record.rungs:
        yield {
            "floor": record.floor,
            "rung": rung.number,
            "margin": rung.margin,
            "rechecked": rung.recheck is not None,
            "winner": rung.winner,
            "conflict": bool(rung.merge.conflicts),
            "outcome": rung.merge.outcome,
            "challenger": rung.challenger.number,
            "axis": rung.challenger.axis_name,
            "recheck_margin": rung.recheck and -rung.recheck.lead,
            "retried": rung.discarded_bout is not None,
            "gain": rung.merge.gain,
            "words": count_words(rung.after.text),
        }


def call_rows(run: RunFile) -> Iterator[Row]:
    return (call.__dict__ for call in run.calls)


def judgment_rows(run: RunFile) -> Iterator[Row]:
    """A failed judgment is a blank row. One that was never made, or only stopped, is no row."""
    if run.protocol != "trial" or run.status not in ("done", "failed"):
        return
    row = {
        **run.part,
        "item": run.idea_id,
        "judge": run.panel,
        "measure": f"{run.part['role']}/{run.part['variant']}",
        "cost_usd": run.total("cost_usd") if run.calls else None,
        "latency_s": run.total("latency_s") if run.calls else None,
    }
    if isinstance(record := run.record, TrialRecord):
        if record.critique:
            row |= {"score": record.weighted_score, **_marks(record.critique)}
        if record.judgment:
            a, b = record.judgment.totals
            row |= {"score_a": a, "score_b": b, "margin": a - b, "winner": "a" if a > b else "b" if b > a else "tie"}
    yield row


def baseline_rows(run: RunFile) -> Iterator[Row]:
    if not isinstance(record := run.record, BaselineRecord):
        return

    def margins(judgments: tuple[Judgment, ...]) -> Row:
        by_order = {f"margin_{judgment.order}": judgment.margin for judgment in judgments}
        return by_order | {"margin": sum(by_order.values()) / 2, "ladder_run_id": run.after}

    for contest in record.contests:
        words = {"shipped_words": count_words(record.shipped_text), "baseline_words": count_words(contest.text)}
        yield {"against": contest.against, **margins(contest.judgments), **words}
    for check in record.merge_checks:
        yield {"against": "predecessor", **margins(check.judgments), "rung": check.rung, "own_gain": check.own_gain}
