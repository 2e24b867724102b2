"""The go-ahead to spend, and the run that follows. A run goes on only while a page shows its progress."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import marimo as mo

from forgekit import BudgetRequired, ForgekitError, Results, load
from forgekit.notebook.page import alarm, notice, plain, row, sentence, stop_on_error

Keep = Callable[[Any], object]
_DOUBLE_CLICK, _REDRAW, _PATIENCE = 1.0, 0.3, 20.0  # seconds
# By the `keep` of their page, so that a run outlives the button that started it when the form is edited.
_UNDER_WAY: dict[Keep, "_Job"] = {}


class _Stopped(Exception):
    pass


class _Job:
    """One press of Run."""

    def __init__(self, keep: Keep, started: Callable[[], object]) -> None:
        self.keep, self._started = keep, started
        self._page = threading.current_thread()
        self.watcher: mo.Thread | None = None
        self.line, self.share, self.stopping = "", 0.0, False
        self.ending: list[mo.Html] | None = None

    def _progress(self, line: str, share: float) -> None:
        if not self.line:
            self._started()
        self.line, self.share = line, share
        # While its cell waits to run again, nothing shows the Stop button, so nothing more is sent.
        deadline = time.monotonic() + _PATIENCE
        while not self.stopping and self.watcher and self.watcher.should_exit and time.monotonic() < deadline:
            time.sleep(0.05)
        if self.stopping or not self._page.is_alive() or (self.watcher and self.watcher.should_exit):
            self.stopping = True
            raise _Stopped

    def work(self, plan: Any, out: str | Path | None, spending: dict[str, Any]) -> None:
        results, said = None, [alarm("The run broke off, through a fault in forgekit. Its replies are kept.")]
        try:
            run = plan if callable(plan) else partial(plan.run, out)
            results = run(progress=self._progress, **spending)
            said = _outcome(results) if isinstance(results, Results) else []
        except _Stopped:
            batch = " A batch that was sent is still billed, and Run collects it." if spending.get("batch") else ""
            said = [notice(f"Stopped. Every reply is kept, and Run goes on from here.{batch}")]
            results = load(out) if out else None
        except BudgetRequired as error:
            field = '"Most calls", since a model has no price' if error.estimate.unpriced else "a budget"
            said = [alarm(f"Nothing was spent. To go ahead, set {field}, and press Run.")]
            if callable(plan):
                said.append(notice(f"Estimate for {error.estimate}."))
        except (ForgekitError, OSError) as error:
            said = [alarm(error)]
        finally:
            tally = "The last request" if callable(plan) else "This press"
            self.ending = [*said, notice(f"{tally}: {self.line}.")] if self.line else said
            _UNDER_WAY.pop(self.keep, None)
        if results is not None and self._page.is_alive():
            self.keep(results)

    def view(self) -> mo.Html:
        filled = f"linear-gradient(to right,#0f7b6c {self.share:.0%},#8884 0)"
        bar = f'<div role="progressbar" style="height:.75rem;border-radius:.4rem;background:{filled}"></div>'
        doing = "Stopping, once the calls in flight have landed" if self.stopping else "Running"
        return mo.vstack([mo.Html(bar), sentence(f"{doing}. {self.line}")], gap=0)


def _outcome(results: Results) -> list[mo.Html]:
    runs = results.runs
    ended = ", ".join(f"{count:,} {status}" for status, count in runs["status"].value_counts().items())
    # The estimate that follows says what the rest should cost.
    message = re.sub(r"; the rest should .*", ".", plain(results.message or ""))
    errors = runs.loc[runs["status"] == "failed", "error"].str.replace(r"^\S+: ", "", regex=True)
    failed = [alarm(f"The first failure: {errors.iloc[0]} Run tries the failed runs again.")] if len(errors) else []
    return [notice(f"Runs: {ended}. {message}"), *failed]


class GoAhead(mo.ui.batch):
    """A budget field, Run and Stop for a `Study` or `Calibration`. With no `out`, only the cache keeps anything.

    `plan` may also be a function that takes `budget`, `max_calls` and `progress`, such as a partial of `drift`.
    `notes` stand above the estimate, `started` is called once the folder exists, and `spending` goes to the plan's
    `run`. Make it in a cell that does not read the results: a press still on its way would reach the new button.
    If that cell runs again, a `memory` from outside it carries the budget over, and tells of a press that was lost.
    """

    def __init__(
        self,
        plan: Any,
        out: str | Path | None = None,
        *,
        notes: Sequence[mo.Html] = (),
        started: Callable[[], object] = lambda: None,
        memory: dict[str, Any] | None = None,
        **spending: Any,
    ) -> None:
        self._plan, self._out, self._notes, self._started, self._spending = plan, out or None, notes, started, spending
        self._presses: dict[str, object] = {"run": 0, "stop": 0}
        self._job: _Job | None = None
        self._estimated_after: _Job | None = None
        self._last_press: tuple[float, dict[str, Any]] = (0.0, {})
        with stop_on_error():
            self._estimate = self._what_is_left()
        self._memory = {} if memory is None else memory
        self._lost = self._memory.pop("unanswered", False)
        controls: dict[str, Any] = {
            "budget": mo.ui.number(value=self._memory.get("budget"), label="Budget, in dollars"),
            "max_calls": mo.ui.number(value=self._memory.get("max_calls"), step=1, label="Most calls"),
            "run": mo.ui.button(value=0, on_click=lambda presses: presses + 1, label="Run", kind="success"),
            "stop": mo.ui.button(value=0, on_click=lambda presses: presses + 1, label="Stop"),
        }
        super().__init__(mo.Html(row(*controls)), controls, on_change=self._remember)

    def _remember(self, entered: dict[str, Any]) -> None:
        self._memory.update(entered, unanswered=entered["run"] != self._presses["run"])

    def _what_is_left(self) -> str:
        if callable(self._plan):
            return "For a paid model, Run with no budget gives the estimate and spends nothing."
        estimate = self._plan.estimate(self._out, batch=self._spending.get("batch", False))
        return f"Estimate for {estimate}." if estimate.runs_left else "Nothing is left to run."

    def _pressed(self, name: str) -> bool:
        before, self._presses[name] = self._presses[name], self[name].value
        return before != self._presses[name]

    def run(self, keep: Keep) -> mo.Html:
        """Shows the estimate or the progress. On a press, runs the plan and passes its results to `keep`.

        `keep` is the setter of a `mo.state`. A cell that runs again for any other reason spends nothing.
        """
        run, stop = self._pressed("run"), self._pressed("stop")
        self._memory["unanswered"] = False
        limits = {name: self.value[name] for name in ("budget", "max_calls")}
        # The second press of a double click must not get a budget of its own.
        twice = time.monotonic() - self._last_press[0] < _DOUBLE_CLICK and limits == self._last_press[1]
        worker = None
        if job := _UNDER_WAY.get(keep):
            self._job, job.stopping = job, job.stopping or stop
        elif run and not twice:
            self._last_press = time.monotonic(), limits
            job = self._job = _UNDER_WAY[keep] = _Job(keep, self._started)
            worker = mo.Thread(target=job.work, args=(self._plan, self._out, limits | self._spending), daemon=True)
        if job and mo.running_in_notebook():
            job.watcher = mo.Thread(target=self._watch, args=(job,), daemon=True)
            job.watcher.start()
        if worker:
            worker.start()
        if worker and not mo.running_in_notebook():
            worker.join()
        return self._view()

    def _watch(self, job: _Job) -> None:
        over = False
        while not over:
            time.sleep(_REDRAW)
            over, view = job.ending is not None, self._view()
            if mo.current_thread().should_exit:
                return
            mo.output.replace(view)

    def _view(self) -> mo.Html:
        job = self._job
        if job and job.ending is None:
            return job.view()
        ending = job.ending if job and job.ending else []
        if self._lost and not job:
            ending = [alarm("The form changed as you pressed Run, so nothing ran. Check the estimate, and press it.")]
        if job is not self._estimated_after:
            try:
                self._estimate = self._what_is_left()
            except (ForgekitError, OSError) as error:
                return mo.vstack([*ending, alarm(error)], gap=0)
            self._estimated_after = job
        return mo.vstack([*self._notes, *ending, notice(self._estimate)], gap=0)
