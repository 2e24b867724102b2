"""Any run as a page: its summary alone, or its whole transcript."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from itertools import count
from pathlib import Path
from textwrap import shorten

from forgekit.calibration.texts import Specimen, TrialRecord
from forgekit.claims import added_figures
from forgekit.ladder.record import Judgment, LadderRecord
from forgekit.ladder.referee import BaselineRecord
from forgekit.machine.record import MachineRecord, ScoreRecord
from forgekit.running.estimate import dollars
from forgekit.running.stored import RunFile
from forgekit.views.blocks import Block, Bullets, Heading, Line, Quote, markdown
from forgekit.views.transcripts import ladder, machine
from forgekit.views.wording import counted, words

SIMULATED = "A simulator, which reads no idea, gave these replies. They say nothing about the idea or any real model."
_MANY_ECHOES = 0.1
_TITLES = {
    "score": "One critique",
    "baseline": "The ladder against its baselines",
    "writing": "A test text",
    "trial": "One judgment",
}


def summary(run: RunFile) -> Iterator[Block]:
    record = run.record if run.status == "done" else None
    if isinstance(record, MachineRecord):
        title, body = machine.title(record), machine.memo(record)
    elif isinstance(record, LadderRecord):
        title, body = ladder.title(record), ladder.summary(record, _one_family(run))
    elif record is not None:
        title, body = _TITLES[run.protocol], _side_run(run)
    else:
        remedy = "Run it again to go on from here." if run.status != "declined" else ""
        if run.status == "failed" and not run.doubtful_usd:
            remedy += " A request that brought no reply may have been billed too."
        if run.status == "declined" and run.protocol == "ladder":
            remedy = "Give one idea with a concrete user and mechanism, or turn screening off."
        blocks: list[Block] = [Line("", run.error or ""), Line("", remedy), Quote(run.idea.text)]
        title, body = run.status.capitalize(), iter(blocks)
    yield Heading(f"{title} (simulated)" if run.simulated else title, 1)
    yield Line("Simulated", SIMULATED if run.simulated else "")
    yield Line("Idea", shorten(run.idea.text, 140, placeholder=" …") if record else "")
    if run.protocol == "ladder" and run.idea.meta.get("from_verdict") == "REJECT":
        yield Line("Warning", "The state machine rejected this idea, and a ladder does not undo that.")
    if not run.simulated and (share := _echoes(run)) >= _MANY_ECHOES:
        echoed = f"{share:.0%} of the sentences in these replies are the prompt's own instructions, copied back."
        yield Line("Warning", f"{echoed} The model seems too small for the task: do not act on this result.")
    if "from_run" in run.idea.meta:
        yield Line("Goes on from", f"run {run.idea.meta['from_run']}")
    yield from body
    yield from for_the_author(run)
    yield Line("Run", f"{run.panel}; {', '.join(_bill(run))}.")


def _bill(run: RunFile) -> Iterator[str]:
    cost, spent = run.total("cost_usd"), run.total("spent_usd")
    yield counted(len(run.calls), "call") if run.calls else "no reply"
    if cost is None:
        yield "cost unknown"
    elif cost:
        yield f"{dollars(cost)} as first paid"
        if spent is not None and spent != cost:
            yield f"{dollars(spent)} of it by this study"
    elif not run.doubtful_usd and (run.calls or run.status != "failed"):
        yield "no cost"
    if run.doubtful_usd:
        yield f"and up to {dollars(run.doubtful_usd)} without a receipt"


def for_the_author(run: RunFile) -> Iterator[Block]:
    """The figures in the result that the author never gave, and the questions that would settle it."""
    text = ""
    questions: tuple[str, ...] = ()
    if isinstance(run.record, MachineRecord):
        text, questions = run.record.best_version.full_prompt_text, run.record.memo.questions_for_author
    elif isinstance(run.record, LadderRecord):
        text = run.record.shipped_text or ""
    facts, assumptions = (
        "; ".join(f"\u201c{one}\u201d" for one in found) for found in added_figures(text, run.idea.authors_text)
    )
    yield Line("Check: figures that the author never gave, stated as fact", facts)
    yield Line("Figures that the author never gave, marked as assumptions", assumptions)
    yield Bullets("Questions that would settle it", questions)


def transcript(run: RunFile) -> Iterator[Block]:
    yield from summary(run)
    yield from details(run)


def details(run: RunFile) -> Iterator[Block]:
    if isinstance(run.record, MachineRecord):
        yield from machine.details(run.record)
    elif isinstance(run.record, LadderRecord) and run.status == "done":
        yield from ladder.details(run.record)
    yield Heading("How it was run")
    register = run.idea.constraints.as_register()
    lines = [f"{name.replace('_', ' ')}: {'; '.join(entries)}" for name, entries in register.items() if entries]
    yield Bullets("Constraints", lines)
    weights = run.settings.get("weights", {}).items()
    yield Line("Weights", ", ".join(f"{words(name)} {weight:g}" for name, weight in weights))
    yield Line("", "Weighted scores are cut to two decimals, never rounded up to a line." if weights else "")
    unusable = [f"{call.step}, try {call.attempt + 1}: {call.unusable}" for call in run.calls if call.unusable]
    yield Bullets("Replies that were set aside", unusable)
    yield Bullets("Models", [f"{role}: {name}" for role, name in run.models.items()])


def _side_run(run: RunFile) -> Iterator[Block]:
    def compared(judgment: Judgment, a: str, b: str) -> Iterator[Block]:
        sides = (a, b) if judgment.order == "ab" else (b, a)
        yield Heading(f"{sides[0]} shown first: margin {judgment.margin:+d}", 3)
        yield from ladder.comparison(judgment.comparison, *sides)

    yield Line("Test", words(run.part.get("variant", "")))
    match run.record:
        case ScoreRecord(first=first):
            yield from machine.critique_page(first.critique, first.weighted_score, "the idea as given")
        case Specimen(text=text):
            yield Quote(text)
        case TrialRecord(judgment=Judgment() as judgment):
            yield from compared(judgment, "Variant", "Original")
        case TrialRecord(critique=critique, weighted_score=score) if critique and score is not None:
            yield from machine.critique_page(critique, score, "the text")
        case BaselineRecord(shipped_text=shipped, contests=contests):
            yield Line("Shipped", shipped)
            for contest in contests:
                yield Heading(f"Against the {words(contest.against)}")
                yield Quote(contest.text) if contest.judgments else Line("", "The same text, so a tie.")
                for judgment in contest.judgments:
                    yield from compared(judgment, "Shipped", "Baseline")


def _echoes(run: RunFile) -> float:
    """Such a reply fits its schema, so it is used. Small models give many, and nothing else would flag them."""
    copied = []
    for call in run.calls:
        instructions = call.prompt.partition("<data")[0].lower()
        texts = re.findall(r'"(?!rubric_line)\w+": ?"([^"]{20,})"', call.reply if call.unusable is None else "")
        copied += [text.lower().rstrip(". ") in instructions for text in texts if " " in text]
    return sum(copied) / len(copied) if copied else 0


def _one_family(run: RunFile) -> bool:
    """A family is the first word of the model's own name: claude, qwen, smollm."""
    names = {call.answered_by or call.model for call in run.calls}
    return len({re.split("[^a-z]", name.rpartition("/")[2].lower())[0] for name in names}) == 1


def save(run: RunFile, folder: Path) -> Path:
    """Write YYYY-MM-DD-slug.md and its .json, under a name that nothing else has."""
    letters = unicodedata.normalize("NFKD", run.idea.text).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", letters)[:8])[:60].rstrip("-") or "idea"
    folder = folder.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for copy in count(1):
        path = folder / f"{date.today()}-{slug}{f'-{copy}' if copy > 1 else ''}.md"
        if not path.with_suffix(".json").exists():
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            break
    path.write_text(markdown(transcript(run)), "utf-8")
    path.with_suffix(".json").write_text(run.model_dump_json(indent=1), "utf-8")
    return path
