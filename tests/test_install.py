"""The package as an analyst gets it: from a wheel, outside the checkout, and in a Jupyter kernel."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_runs_a_study_from_an_empty_folder(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()

    def run(*line, cwd=work):
        done = subprocess.run(line, cwd=cwd, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    assert run(sys.executable, "-c", "import forgekit; print(forgekit.__file__)").startswith(str(site))

    forgekit = site / "bin" / "forgekit"
    run(forgekit, "init", ".")
    for folder, pattern in (("notebooks", "*.py"), ("data", "**/*.*")):
        ours = {path.relative_to(ROOT) for path in (ROOT / folder).glob(pattern) if not path.name.startswith(".")}
        assert {path.relative_to(work) for path in (work / folder).glob(pattern)} == ours
    assert len(list(work.glob("prompts/*.md"))) == len(list(ROOT.glob("forgekit/*/prompts/*.md")))

    ideas = work / "data" / "ideas.csv"
    ideas.write_text("".join(ideas.read_text("utf-8").splitlines(keepends=True)[:4]), "utf-8")
    assert "left" in run(forgekit, "init", ".")
    printed = run(forgekit, "study", "data/ideas.csv", "--model", "sim,prompts=prompts")
    assert "simulated" in (work / printed.split()[-1]).read_text("utf-8")
    assert len(list(work.glob("studies/ideas/runs/*.json"))) == 6
    run(sys.executable, "notebooks/ladder.py")


def test_results_and_charts_display_in_a_jupyter_kernel(tmp_path):
    cells = [
        "import forgekit as fk\nfk.refine('Chase unpaid invoices for dental labs', 'sim')",
        "results = fk.Study(['Invoices for labs', 'Rotas for vets'], 'sim').run()\nresults",
        "next(iter(results.charts().values()))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    memo, study, chart = (cell.outputs[-1].data["text/html"] for cell in notebook.cells)
    assert "confidence (simulated)" in memo
    assert "simulated" in study.lower()
    assert "vegaEmbed" in chart
