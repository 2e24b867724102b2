"""The notebooks served by the README's command, in a real browser, with a paid model on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from loopback import KEY
from playwright.sync_api import Error, expect

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
expect.set_options(timeout=60_000)
_FIND = """(canvas, [colour, from, to]) => {
    canvas.scrollIntoView({block: "center"});
    const {width, height} = canvas, {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    const near = (x, y) => colour.every((part, n) => Math.abs(data[4 * (y * width + x) + n] - part) < 60);
    for (let y = 60; y < height; y++)
        for (let x = Math.round(from * width); x < to * width; x++)
            if (near(x, y) && near(x + 2, y) && near(x, y + 1)) return {x: x + 1, y: y + 1};
}"""


@contextmanager
def served(folder, models_url):
    shutil.copytree(NOTEBOOKS, folder / "notebooks", ignore=shutil.ignore_patterns("__*"), dirs_exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = os.environ | {
        "ANTHROPIC_BASE_URL": models_url,
        "ANTHROPIC_API_KEY": KEY,
        "MARIMO_SERVER_SKIP_UPDATE_CHECK": "1",
    }
    env |= {"FORGEKIT_CACHE": str(folder / "cache"), "XDG_CONFIG_HOME": str(folder), "XDG_STATE_HOME": str(folder)}
    line = [sys.executable, "-m", "marimo", "run", "notebooks", "--session-ttl", "1", "--headless", "--port", str(port)]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(line, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        until(lambda: process.poll() is not None or _listens(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Page:
    def __init__(self, context, url, name, ready="Estimate for"):
        self.tab = context.new_page()
        self.tab.set_default_timeout(60_000)
        self.tab.goto(f"{url}/?file={name}.py", wait_until="commit")
        expect(self.text(ready).first).to_be_visible(timeout=120_000)

    def text(self, words):
        """Outside the code that the page shows."""
        return self.tab.get_by_text(words).and_(self.tab.locator(":not(.cm-editor *)")).filter(visible=True)

    def sees(self, words):
        expect(self.text(words).first).to_be_visible()
        return self.text(words).first.inner_text()

    def lacks(self, words):
        expect(self.text(words)).to_have_count(0)

    def field(self, label, place=0):
        tags = ("text", "text-area", "number", "dropdown", "checkbox", "multiselect", "file", "slider")
        every = self.tab.locator(", ".join(f"marimo-{tag}" for tag in tags))
        return every.filter(has=self.tab.get_by_text(label, exact=True)).nth(place)

    def box(self, label, place=0):
        return self.field(label, place).locator("input, textarea").first

    def type(self, label, text, place=0):
        self.box(label, place).fill(text)
        self.box(label, place).blur()

    def choose(self, label, option):
        chooser = self.field(label).locator("select")
        chooser.select_option(chooser.locator("option", has_text=option).first.get_attribute("value"))

    def tick(self, label):
        self.field(label).get_by_role("checkbox").click()

    def toggle_option(self, label, option):
        self.field(label).locator("[aria-haspopup], [aria-expanded]").first.click()
        self.tab.locator("div[role=option]", has_text=option).filter(visible=True).last.click()
        self.tab.keyboard.press("Escape")

    def click_chart(self, colour, leads_to, between=(0.15, 1), place=0):
        """A real click on a mark of this colour in a chart, within this share of its width."""
        canvas = self.tab.locator("marimo-dict marimo-vega canvas").filter(visible=True).nth(place)
        self.lacks(leads_to)

        def arrived():
            # A chart may be drawn again just as it is clicked.
            with suppress(Error, AssertionError):
                if spot := canvas.evaluate(_FIND, [list(bytes.fromhex(colour[1:])), *between]):
                    canvas.click(position=spot)
                    expect(self.text(leads_to).first).to_be_visible(timeout=4_000)
                    return True
            return False

        until(arrived, 60)

    def upload(self, label, name, content):
        self.box(label).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})

    def unfold(self, title, place=0):
        self.tab.locator("summary", has_text=title).filter(visible=True).nth(place).click()

    def button(self, label, place=0):
        return self.tab.get_by_role("button", name=label, exact=True).nth(place)

    def run(self, budget, place=0):
        self.type("Budget, in dollars", str(budget), place)
        self.button("Run", place).click()

    def download(self, label):
        with self.tab.expect_download() as arriving:
            self.tab.locator("marimo-download").get_by_text(label, exact=True).click()
        return arriving.value.suggested_filename, Path(arriving.value.path()).read_bytes()
