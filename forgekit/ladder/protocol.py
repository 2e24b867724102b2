"""The ladder: screen the seed, summon and rank the contenders, climb rung by rung, then audit against the reserve."""

from random import Random
from typing import Literal

from forgekit.asking import Asking, Demand, Question, Role, ask, ask_all, form
from forgekit.ideas import Constraints, Idea, banned_in, digest
from forgekit.ladder import rules
from forgekit.ladder.record import Audit, Contender, Hill, Judgment, LadderRecord, Merge, Rung
from forgekit.ladder.replies import Bout, Comparison, Prescreen, Resolution, Screening, Variant
from forgekit.ladder.rubric import GATE_REPEATS, LadderSettings
from forgekit.prompts import Part

Order = Literal["ab", "ba"]
ORDERS: tuple[Order, ...] = ("ab", "ba")


def forge(idea: Idea, settings: LadderSettings, repeat: int) -> Asking[LadderRecord]:
    constraints = idea.constraints
    screening = None
    if settings.screen:
        inputs = {"register": constraints.as_register(), "seed": idea.text}
        screening = yield from ask(Question("judge", "screening", "screening", form(Screening), inputs))
    record = LadderRecord(
        seed=idea.text, constraints=constraints, floor=settings.floor, gate=settings.gate, screening=screening
    )
    if record.declined:
        return record
    contenders = yield from rank_contenders(idea, settings, repeat)
    reserve = contenders[0].variant.text
    hill, rungs = Hill(text=reserve), []
    for number, challenger in enumerate(contenders[1:], 1):
        rungs.append((yield from climb(hill, challenger, number, idea, settings.floor)))
        hill = rungs[-1].after
    grafted = any(rung.merge.outcome == "merged" for rung in rungs) and not rules.same_text(hill.text, reserve)
    verdict = yield from audit(hill.text, reserve, grafted, constraints, settings)
    return record.model_copy(update={"contenders": tuple(contenders), "rungs": tuple(rungs), "audit": verdict})


def comparison(role: Role, step: str, a: str, b: str, order: Order, constraints: Constraints) -> Question[Comparison]:
    """Two unnamed texts and nothing else. Rechecks, audits and calibration all ask this one question."""
    first, second = (a, b) if order == "ab" else (b, a)
    inputs = {"register": constraints.as_register(), "first": first, "second": second}
    return Question(role, step, "comparison", form(Comparison), inputs)


def variant_of(idea: Idea, axis: str, step: str, role: Role = "contender") -> Question[Variant]:
    inputs = {"register": idea.constraints.as_register(), "seed": idea.text, "axis": axis}
    return Question(role, step, "contender", form(Variant), inputs)


def summon(idea: Idea, settings: LadderSettings) -> Asking[tuple[list[Variant], dict[int, Variant]]]:
    """Each axis's variant, and by position the repair of each that used a banned word."""
    questions = [variant_of(idea, axis, f"contender/{number}") for number, axis in settings.numbered_axes]
    drafts = yield from ask_all(questions)
    repairs = {}
    for place, draft in enumerate(drafts):
        if found := banned_in(idea.constraints, draft.text):
            inputs = {"register": idea.constraints.as_register(), "banned_words": found, "variant": draft}
            step = f"{questions[place].step}/repair"
            repairs[place] = Question("contender", step, "contender_repair", form(Variant), inputs)
    return drafts, dict(zip(repairs, (yield from ask_all(list(repairs.values()))), strict=True))


def rank_contenders(idea: Idea, settings: LadderSettings, repeat: int) -> Asking[list[Contender]]:
    drafts, repaired = yield from summon(idea, settings)
    variants = [repaired.get(place, draft) for place, draft in enumerate(drafts)]
    # Sorted by random() because only that method keeps its sequence across Python versions.
    draw = Random(digest(idea.text, repeat))
    places = sorted(range(len(variants)), key=lambda _: draw.random())
    shown = {f"variant_{chr(ord('a') + seat)}": place for seat, place in enumerate(places)}
    inputs = {
        "register": idea.constraints.as_register(),
        "variants": {label: variants[place].text for label, place in shown.items()},
    }
    scored = yield from ask(Question("judge", "prescreen", "prescreen", form(Prescreen, cards=tuple(shown)), inputs))
    axes = settings.numbered_axes
    return rules.ranked(
        Contender(
            number=axes[place][0],
            axis=axes[place][1],
            variant=variants[place],
            before_repair=drafts[place] if place in repaired else None,
            banned_words_left=banned_in(idea.constraints, variants[place].text),
            shown=seat,
            card=scored.cards[label],
        )
        for seat, (label, place) in enumerate(shown.items(), 1)
    )


def climb(hill: Hill, challenger: Contender, number: int, idea: Idea, floor: int) -> Asking[Rung]:
    step, rival = f"rung/{number}", challenger.variant.text
    inputs = {
        "register": idea.constraints.as_register(),
        "seed": idea.text,
        "ledger": hill.ledger,
        "champion": hill.text,
        "challenger": rival,
        "closing": Part("rung_first_try"),
    }
    asked = form(Bout, ledger_checks=tuple(graft.id for graft in hill.ledger))
    discarded, bout = None, (yield from ask(Question("judge", step, "rung", asked, inputs)))
    if rules.contradicts_itself(bout):
        again = Question("judge", f"{step}/retry", "rung", asked, inputs | {"closing": Part("rung_retry")})
        discarded, bout = bout, (yield from ask(again))
    margin, recheck = bout.lead, None
    if rules.inside_band(margin, floor):
        recheck = yield from ask(comparison("judge", f"{step}/recheck", hill.text, rival, "ba", idea.constraints))
    if rules.is_no_op(bout, hill.text):
        merge = Merge(outcome="no_op")
    else:
        merge = yield from try_graft(hill, rules.grafted(hill, bout, number, challenger), bout, step, idea.constraints)
    return Rung(
        number=number,
        challenger=challenger,
        before=hill,
        discarded_bout=discarded,
        bout=bout,
        overruled=rules.contradicts_itself(bout),
        margin=margin,
        recheck=recheck,
        winner=rules.winner(margin, recheck),
        merge=merge,
    )


def try_graft(hill: Hill, candidate: Hill, bout: Bout, step: str, constraints: Constraints) -> Asking[Merge]:
    conflicts = {name: check.reason for name, check in (bout.ledger_checks or {}).items() if check.conflict}
    resolution = None
    if conflicts:
        inputs = {
            "register": constraints.as_register(),
            "ledger": candidate.ledger,
            "conflicts": conflicts,
            "before_graft": hill.text,
            "merged": candidate.text,
        }
        asked = form(Resolution, rulings=tuple(graft.id for graft in candidate.ledger))
        resolution = yield from ask(Question("judge", f"{step}/resolve", "resolution", asked, inputs))
        candidate = rules.resolved(candidate, resolution)
    merge = Merge(outcome="no_op", candidate=candidate, conflicts=tuple(conflicts), resolution=resolution)
    if rules.same_text(candidate.text, hill.text):
        return merge
    if banned := banned_in(constraints, candidate.text):
        return merge.model_copy(update={"outcome": "rolled_back", "banned_words": banned})

    gain = bout.predecessor_audit.merged.total - bout.predecessor_audit.predecessor.total
    fresh = confirmation = None
    if resolution:
        fresh = yield from ask(comparison("judge", f"{step}/audit", candidate.text, hill.text, "ba", constraints))
        gain = -fresh.lead
    if gain < 0:
        check = comparison("judge", f"{step}/confirm", candidate.text, hill.text, "ab", constraints)
        confirmation = yield from ask(check)
    outcome = "rolled_back" if confirmation and confirmation.lead < 0 else "merged"
    return merge.model_copy(
        update={"outcome": outcome, "fresh_audit": fresh, "gain": gain, "confirmation": confirmation}
    )


def audit(
    champion: str, reserve: str, grafted: bool, constraints: Constraints, settings: LadderSettings
) -> Asking[Audit]:
    def judge(*draws: tuple[Order, int]) -> Asking[list[Judgment]]:
        replies = yield from ask_all(
            [comparison("auditor", f"audit/{order}/{n}", champion, reserve, order, constraints) for order, n in draws]
        )
        return [Judgment(order=order, comparison=reply) for (order, _), reply in zip(draws, replies, strict=True)]

    if grafted and settings.gate:
        judgments = yield from judge(*((order, n + 1) for n in range(GATE_REPEATS) for order in ORDERS))
        margin, bar = rules.gate_statistic([one.margin for one in judgments]), settings.gate.cut
    else:
        judgments = yield from judge(("ab", 1))
        if grafted and rules.inside_band(judgments[0].margin, settings.floor):
            judgments += yield from judge(("ba", 1))
        margin, bar = judgments[-1].margin, settings.floor
    return Audit(
        judgments=tuple(judgments), margin=margin, shipped="champion" if grafted and margin > bar else "reserve"
    )


def demands(idea: Idea, settings: LadderSettings) -> list[Demand]:
    """The calls that the rules allow for a run that ends with no reply asked again."""
    count = len(settings.numbered_axes)
    rungs, screens = count - 1, int(settings.screen)
    repairs = count if idea.constraints.banned_words else 0
    audits = 2 * GATE_REPEATS if settings.gate else 2
    text = len(idea.text) // 4
    return [
        Demand("judge", "screening", screens, screens, screens, text, 120),
        Demand("contender", "contender", count, count, count, text + 30, 350),
        Demand("contender", "contender_repair", 0, repairs / 10, repairs, 350, 350),
        Demand("judge", "prescreen", 1, 1, 1, 200 * count, 110 * count),
        Demand("judge", "rung", rungs, 1.05 * rungs, 2 * rungs, text + 750, 1500),
        # The first rung has no ledger to conflict with, so it needs no resolution and no fresh audit.
        Demand("judge", "resolution", 0, 0.15 * (rungs - 1), rungs - 1, 900, 600),
        Demand("judge", "comparison", 0, 0.6 * rungs, 3 * rungs - 1, 500, 700),
        Demand("auditor", "comparison", 1, audits if settings.gate else 1.4, audits, 500, 700),
    ]
