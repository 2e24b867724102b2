"""The command line's grammar and exit codes. It imports the rest only once there is something to do."""

import argparse
import io
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from forgekit import __version__
from forgekit.errors import BudgetRequired, ForgekitError, InputError
from forgekit.text import printable

CONSTRAINT_FLAGS = {
    "--ban": ("banned_words", "one word or phrase that no version may use"),
    "--ban-framing": ("banned_framings", "a way of pitching it that is ruled out"),
    "--ban-concept": ("banned_concepts", "a concept that is ruled out"),
    "--constraint": ("user_constraints", "anything that every version must respect"),
    "--non-goal": ("non_goals", "what the idea must not become"),
    "--scope-limit": ("scope_limits", "a limit on its scope"),
    "--region": ("region", "its region or market"),
    "--positioning": ("positioning", "how it must be positioned"),
    "--team": ("team", "the team that would build it"),
    "--venture-budget": ("budget", "the money that the business has"),
    "--timeline": ("timeline", "the time that it has"),
    "--assume": ("assumptions", "a technical, legal or business assumption"),
    "--rule": ("other_persistent_rules", "any other standing rule"),
}
_RUBRIC = "your own dimensions and criteria, in TOML; forgekit init writes one to edit"
_MODELS = "claude-..., openai/NAME,base_url=..., local/HUB_ID, sim and others; options follow as ,key=value"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f'{message[0].upper()}{message[1:]}. See "{self.prog} --help".')


def _budget(command: argparse.ArgumentParser, *, batch: bool) -> None:
    add = command.add_argument_group("spending").add_argument
    add("--budget", type=float, metavar="USD", help="the go-ahead: the most that this command may spend")
    add("--max-calls", type=int, metavar="N", help="the most requests that it may send")
    add("--estimate", action="store_true", help="print the calls and dollars, and spend nothing")
    add("--cache", metavar="FOLDER", help="where paid replies are kept (default: FORGEKIT_CACHE, or your cache folder)")
    add("--concurrency", type=int, metavar="N", help="calls at once (default: 8)")
    if batch:
        add("--batch", action="store_true", help="send Claude's calls as message batches, at half price")


def _spending(command: argparse.ArgumentParser, *, many: bool) -> None:
    _budget(command, batch=many)
    add = command.add_argument
    add("--out", metavar="FOLDER", help="the study folder" + (" (default: under studies/)" if many else ""))
    if many:
        add("--only-listed", action="store_true", help="leave out of the findings the ideas that FILE no longer has")
        add("--no-report", action="store_true", help="skip the findings, both printed and in report.html")
    add = command.add_argument_group("constraints (each can be repeated)").add_argument
    for flag, (field, meaning) in CONSTRAINT_FLAGS.items():
        add(flag, dest=f"constraint_{field}", action="append", metavar="TEXT", help=meaning)


def _protocols(command: argparse.ArgumentParser, *, machine: bool, ladder: bool) -> None:
    command.add_argument("--model", action="append", required=True, metavar="M", help=_MODELS)
    roles = "another model as critic, reviser, judge, contender or auditor"
    command.add_argument("--role", action="append", default=[], metavar="ROLE=M", help=roles)
    command.add_argument("--rubric", metavar="FILE", help=_RUBRIC)
    if machine:
        add = command.add_argument_group("state machine").add_argument
        add("--rounds", type=int, choices=(3, 4, 5), help="default: 4, and a fifth if the judge asks for it")
        add("--weight", action="append", default=[], metavar="DIMENSION=N", help="another weight for a dimension")
        add("--keeper-line", type=float, metavar="SCORE", help="default: 4")
        add("--park-line", type=float, metavar="SCORE", help="default: 3")
    if ladder:
        add = command.add_argument_group("ladder").add_argument
        add("--lite", action="store_true", help="4 contenders in place of 8")
        add("--no-screen", dest="screen", action="store_false", help="do not ask whether the seed is one clear idea")
        add("--axis", dest="axes", action="append", metavar="TEXT", help="your own axes, one flag each")
        add("--floor", type=int, metavar="POINTS", help="the noise floor (default: 1)")
        add("--audit", choices=("specification", "tested"), help="tested: keep a rewrite only if its lead is not luck")
        add("--calibration", metavar="FOLDER", help="a calibration whose placebos a rewrite must also beat")


def _start(command: argparse.ArgumentParser) -> None:
    either = command.add_mutually_exclusive_group(required=True).add_argument
    either("idea", metavar="IDEA", nargs="?", help="the idea, in quotes")
    either("--from-run", metavar="FILE", help="a run's JSON file: go on from its best version, under its constraints")


def _file(command: argparse.ArgumentParser, *, ideas: bool) -> None:
    kinds = "CSV, TSV, XLSX, JSON, text or Markdown" if ideas else "CSV, TSV, XLSX or JSON"
    command.add_argument("file", metavar="FILE", help=kinds)
    add = command.add_argument_group("reading the file").add_argument
    add("--sheet", help="the workbook's sheet")
    add("--encoding", default="utf-8", help="default: utf-8")
    add("--delimiter", help="the character between cells, if it is in doubt")
    if ideas:
        add("--column", help='the column that holds the ideas (default: "idea")')
        add("--id-column", metavar="COLUMN", help='the column that names them (default: "id")')
    else:
        add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, if it is in doubt")
        add("--map", action="append", default=[], metavar="NAME=COLUMN", help="such as item=question_id; repeat it")
        add("--wide", action="store_true", help="a row for each item, and a column for each judge")
        add("--missing", action="append", metavar="MARK", help="what marks a failed judgment, as in --missing=-1")


def parser() -> argparse.ArgumentParser:
    root = _Parser(
        prog="forgekit",
        description="Pressure-test business ideas with language models, and measure the judge that scores them.",
        epilog="Exit status: 0 finished, 1 some runs failed or stopped, 2 bad input, 3 a judge has drifted.",
    )
    root.add_argument("--version", action="version", version=f"forgekit {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    refine = command("refine", "criticise and rewrite one idea, to KEEPER, PARK or REJECT")
    _start(refine)
    refine.add_argument(
        "--evidence", action="append", metavar="TEXT", help="with --from-run: the author's answers to its questions"
    )
    refine.add_argument("--json", action="store_true", help="print the whole run as JSON")
    _protocols(refine, machine=True, ladder=False)
    _spending(refine, many=False)

    forge = command("forge", "draft one idea from several angles, and merge the best parts (the ladder)")
    _start(forge)
    forge.add_argument("--json", action="store_true", help="print the ladder's record")
    _protocols(forge, machine=False, ladder=True)
    _spending(forge, many=False)

    study = command("study", "many ideas through many panels, with a report")
    _file(study, ideas=True)
    protocols = "score: one critique of each idea, to rank them; both, the default: the machine and the ladder"
    study.add_argument("--protocol", choices=("score", "machine", "ladder", "both"), default="both", help=protocols)
    study.add_argument("--export", metavar="FILE", help="write the ranked ideas beside your columns, as .xlsx or .csv")
    study.add_argument("--repeats", type=int, default=1, metavar="N", help="default: 1")
    study.add_argument("--referee", metavar="M", help="an independent judge, to compare each ladder with cheaper ways")
    _protocols(study, machine=True, ladder=True)
    _spending(study, many=True)

    calibrate = command("calibrate", "measure judges' noise and biases, and choose one")
    _file(calibrate, ideas=True)
    add = calibrate.add_argument
    add("--judge", action="append", required=True, metavar="M", help=_MODELS)
    add("--writer", metavar="M", help="writes the test texts; not needed once the folder has them")
    add("--measure", action="append", metavar="LIST", help="any of noise,gaming,discrimination,gate (default: all)")
    add("--repeats", type=int, default=3, metavar="N", help="default: 3")
    add("--rubric", metavar="FILE", help=_RUBRIC)
    add("--gold", action="append", default=[], metavar="COLUMN", help="a column of a colleague's ratings")
    add("--growth", metavar="N|FOLDER", help="how many times longer champions get, or a ladder study (default: 2)")
    _spending(calibrate, many=True)

    drift = command("drift", "ask a calibration's questions afresh, and exit with 3 if a judge has moved")
    add = drift.add_argument
    add("folder", metavar="FOLDER", help="a calibration with the noise measure")
    add("--judge", action="append", metavar="M", help="the model to ask now (default: each of the folder's judges)")
    add("--tolerance", type=float, default=0.2, metavar="POINTS", help="of 5; 5 times it on the ladder (default: 0.2)")
    add("--json", action="store_true", help="print the table as JSON")
    _budget(drift, batch=True)

    analyze = command("analyze", "the same statistics on judgments made by any tool")
    _file(analyze, ideas=False)
    analyze.add_argument("--json", action="store_true", help="print the metrics as JSON")
    analyze.add_argument("--out", metavar="FILE", help="also write an HTML report")

    report = command("report", "one offline HTML file; several folders are compared")
    report.add_argument("folders", nargs="+", metavar="FOLDER")
    report.add_argument("--out", required=True, metavar="FILE")
    report.add_argument("--title")
    report.add_argument("--no-transcripts", action="store_true", help="leave out every idea's and model's text")
    report.add_argument("--threshold", action="append", default=[], metavar="LINE=SHARE", help="for a scorecard line")
    for advising in (calibrate, analyze, report):
        limits = "your own limit for a judge, such as noise=0.2, seat=0.5 or agreement=0.6"
        advising.add_argument("--good-enough", action="append", default=[], metavar="NAME=N", help=limits)

    show = command("show", "print a study's findings, or one idea's memos")
    show.add_argument("folder", metavar="FOLDER", help="a study folder, or a zip of one")
    show.add_argument("idea", metavar="ID", nargs="?", help="an idea's id")

    check = command("check", "try a model's key and every reply schema, cheaply, before a study")
    check.add_argument("--model", required=True, metavar="M", help=_MODELS)
    check.add_argument("--budget", type=float, metavar="USD", help="the most that the check may spend")

    command("init", "copy out the notebooks, sample ideas and prompts").add_argument("folder", metavar="FOLDER")
    return root


def _say(message: object, *_: object) -> None:
    print("forgekit:", *printable(str(message)).split(), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a paid result must print, whatever the terminal can show
    try:
        if re.search(r"[\ud800-\udfff]", "".join(sys.argv[1:] if argv is None else argv)):
            raise InputError("The command holds bytes that are not text. Enter it as UTF-8.")
        arguments = parser().parse_args(argv)
        from forgekit import commands

        with warnings.catch_warnings():
            warnings.showwarning = _say  # type: ignore[assignment]
            return int(getattr(commands, arguments.command)(arguments))
    except (ForgekitError, OSError) as error:
        _say(error)
        return 2 if isinstance(error, InputError | BudgetRequired) else 1
    except KeyboardInterrupt:
        _say("Interrupted. The replies that arrived are kept: run the same command to go on.")
        return 1
