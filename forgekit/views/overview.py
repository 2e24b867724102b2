"""What a reader must know before any finding: what was judged, by whom and when, and what is wrong with it."""

from collections.abc import Iterable
from pathlib import Path

from forgekit.analysis.frames import Evidence
from forgekit.analysis.people import twins
from forgekit.running.estimate import dollars
from forgekit.views.wording import counted, listed

_TERMS = {
    "machine": "In the state machine, models criticise and rewrite an idea for a few rounds, then call it a KEEPER "
    "(worth a real test), PARK it (a real problem, but not this way) or REJECT it. An idea began sound if its first "
    "critique scored it high enough to park and found no fatal flaw.",
    "ladder": "In a ladder, they write several drafts of an idea, and try to improve the best one, a step (a rung) "
    "at a time, with parts of the others (grafts). A blind comparison, the audit, decides whether that helped.",
    "trial": "In a calibration, each model scores the same texts several times, some altered on purpose. As critic it "
    "scores one idea, and as ladder judge it compares two versions, to keep the better. Its SD (standard deviation) is "
    "how far its scores of one text stray, and its noise floor is the lead that could be luck. Tiers are the analyst's "
    "own grades, and a rank correlation is 1 if the model orders ideas as they do, and 0 by chance. A placebo is a "
    "mere rewording, which the audit, a last blind comparison, should not take for a gain.",
}
_MOST_MODELS = 6
_OUTCOMES = {"verdict", "shipped", "score", "status", "stop_reason", "rounds", "ceiling", "best_score", "audit_margin"}


def question(study: Evidence) -> str:
    if len(study.runs_of("machine", "ladder")):
        return "Do these business ideas get stronger under criticism?"
    if len(study.runs_of("score")):
        return "Which of these business ideas are strongest?"
    return "How far can these models be trusted as judges?"


def extent(study: Evidence) -> str:
    """What was judged to its end, by which models, and when."""
    ended = study.runs[study.runs["status"].isin(["done", "declined"])]
    kinds = ended["protocol"].value_counts()
    amounts = {
        "critique": kinds.get("score", 0),
        "state-machine run": kinds.get("machine", 0),
        "ladder": kinds.get("ladder", 0),
        "refereed comparison": kinds.get("baseline", 0),
        "judgment": len(study.judgments),
    }
    said = listed(counted(count, noun) for noun, count in amounts.items() if count) or "No finished work"
    if all(source.manifest for source in study.sources):
        ideas = {*ended.loc[~ended["protocol"].isin(["writing", "trial"]), "cluster"], *study.judgments["cluster"]}
        said += f" on {counted(len(ideas), 'business idea')}" if ideas else ""
    if study.parts:
        said += f", from {len(study.parts)} sources that are never pooled"
    return f"{said}. {_answerers(study)}".strip()


def _answerers(study: Evidence) -> str:
    if study.calls.empty:
        return ""
    models, dates = list(study.calls["model"].unique()), study.calls["date"].str[:10]
    if len(models) > _MOST_MODELS:
        models[_MOST_MODELS - 1 :] = [f"{len(models) - _MOST_MODELS + 1} more"]
    when = f"on {dates.min()}" if dates.min() == dates.max() else f"between {dates.min()} and {dates.max()}"
    if study.calls["simulated"].all():
        return f"A simulator stood in for a language model, as {_named(models)}, {when}."
    return (
        f"The language {'models' if len(models) > 1 else 'model'} {_named(models)} answered {when}. "
        "Every score and verdict is a model's opinion of a short text. No fact was checked."
    )


def _named(models: Iterable[str]) -> str:
    """A model's options follow its name after commas, which a list would blur."""
    return listed(f'"{name}"' if "," in name else name for name in models)


def terms(study: Evidence) -> str:
    """The words that the headlines on the first screen lean on."""
    used = set(study.runs["protocol"])
    said = [text for protocol, text in _TERMS.items() if protocol in used]
    if study.runs_of("score", "machine", "ladder")["panel"].nunique() > 1:
        said.append("A panel is one choice of models for all the roles.")
    return " ".join(said)


def notices(study: Evidence) -> list[str]:
    runs, said = study.runs, []
    if runs["simulated"].any():
        whose = "these replies"
        if not study.calls["simulated"].all():
            whose = f"some or all of the replies of {_named(runs.loc[runs['simulated'], 'panel'].unique())}"
        said.append(
            f"Simulated. A simulator, which reads no idea, gave {whose}. They are no evidence about any idea or model."
        )
    for source in study.sources:
        said += _flaws(source, f" in {source.name}" if study.parts else "")
    return said


def _flaws(study: Evidence, where: str) -> list[str]:
    said, statuses, total = [*study.notices], study.runs["status"].value_counts(), counted(len(study.runs), "run")
    if study.narrowed:
        said.append(f"Narrowed{where} to runs where {listed(' '.join(condition) for condition in study.narrowed)}.")
    if _OUTCOMES.intersection(column for column, _ in study.narrowed):
        said.append("Those runs were chosen by how they ended, so their shares say nothing about the process.")
    if failed := statuses.get("failed", 0):
        errors = study.runs.loc[study.runs["status"] == "failed", "error"].dropna()
        first = f" The first: {errors.iloc[0].split(': ', 1)[-1]}" if len(errors) else ""
        said.append(f"{failed:,} of {total}{where} failed. They are counted, and given no score or verdict.{first}")
    if stopped := statuses.get("stopped", 0):
        said.append(
            f"{stopped:,} of {total}{where} stopped before their end. Short runs finish first, so the findings "
            "may lean towards them. Run the study again to go on."
        )
    if doubtful := study.runs["doubtful_usd"].sum():
        said.append(
            f"Up to {dollars(doubtful)}{where} may have been billed without a receipt, for requests that brought no "
            "reply. No cost that is shown includes it."
        )
    if loose := study.calls["schema_enforced"].eq(False).sum():
        said.append(
            f"For {loose:,} of {counted(len(study.calls), 'call')}{where}, the host did not enforce the format. "
            "It was asked for in the prompt, and each reply was checked against it."
        )
    for group in twins(study.people) if study.people is not None else ():
        sheets = listed(Path(person).name for person in group)
        said.append(f"{sheets} hold the very same answers. If they are copies, leave one out, or people seem to agree.")
    if study.damaged:
        names = [f"runs/{Path(path).name}" for path in study.damaged]
        said.append(f"Left out{where}, as damaged: {', '.join(names)}. Running the study again rebuilds its runs.")
    return said
