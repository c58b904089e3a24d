import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from engine.jobs import refinements
from engine.storage.files import erase

ROOT = Path(__file__).parents[2]
WAIT_MS = 120_000
FLAGS = [
    "--autoplay-policy=no-user-gesture-required",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Add what the page says to the report of a failure."""
    report = yield
    if report.failed and report.when == "call" and "page" in item.funcargs:
        with suppress(Error):
            report.sections.append(("The page", item.funcargs["page"].inner_text("body", timeout=1000)))
    return report


class Studio:
    """`python app.py` in a process of its own."""

    def __init__(self, home, *flags, program=("app.py",), **environment):
        self.home = home
        self.program = program
        with socket.create_server(("127.0.0.1", 0)) as free:  # It comes back on the same port after a restart.
            self.flags = ("--port", str(free.getsockname()[1]), *flags)
        # With no speaker model, clones are not scored, which would take seconds each.
        self.environment = {"SWARA_SPEAKER_JUDGE": str(ROOT / "no such model")} | environment
        self.start()

    def start(self):
        environment = os.environ | {"SWARA_HOME": str(self.home)} | self.environment
        self.process = subprocess.Popen(
            [sys.executable, *self.program, *self.flags], cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
        )
        self.url = next(line.split()[3] for line in self.process.stdout if line.startswith("Swara is at"))

    def restart(self, page):
        """Stop and start. The open page must say that it is cut off, and then load again by itself."""
        self.stop()
        expect(page.locator("#no-connection:modal")).to_be_visible()
        with page.expect_event("load"):
            self.start()

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)


@pytest.fixture(scope="package")
def launch(missing):
    """Return a function that launches Chromium, or else the Chrome or Edge that this computer has.

    Given the options of a profile on disk, it returns that profile's context.
    """
    path = os.environ.get("SWARA_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    expect.set_options(timeout=WAIT_MS)

    def launch_with(*flags, **profile):
        start = playwright.chromium.launch_persistent_context if profile else playwright.chromium.launch
        if path:
            return start(executable_path=path, args=[*FLAGS, *flags], **profile)
        for channel in ("chrome", "msedge"):
            with suppress(Error):
                return start(channel=channel, args=[*FLAGS, *flags], **profile)
        return missing("needs Chromium, Chrome or Edge, or the path of one in SWARA_CHROMIUM")

    with sync_playwright() as playwright:
        yield launch_with


@pytest.fixture(scope="package")
def browser(launch):
    return launch()


@pytest.fixture(scope="package")
def studio(tmp_path_factory):
    """Start the studio that most tests share. It has the toy model too, registered from outside the package."""
    python_path = os.pathsep.join([str(ROOT / "tests" / "toy_model"), str(ROOT)])
    running = Studio(tmp_path_factory.mktemp("studio"), PYTHONPATH=python_path)
    yield running
    running.stop()


@pytest.fixture
def other_studio(tmp_path):
    """Return a function that starts a studio with flags of its own."""
    started = []

    def start(*flags, home=tmp_path / "home", **environment):
        started.append(Studio(home, *flags, **environment))
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture(scope="package")
def owner(launch, tmp_path_factory):
    """Make one profile for many pages. It is on disk, or else Chromium would not keep the scripts compiled."""
    folder = tmp_path_factory.mktemp("profile")
    context = launch(user_data_dir=folder, viewport={"width": 1280, "height": 1000}, reduced_motion="reduce")
    context.set_default_timeout(WAIT_MS)
    context.add_init_script("if (location.port && !sessionStorage.length) localStorage.clear()")  # No page inherits.
    return context


@pytest.fixture
def page(owner, studio, monkeypatch):
    """Open the studio, whose workspace the test shares. It must ask nothing of any other site."""
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    erase(studio.home / "results")
    opened = owner.new_page()
    asked = []
    opened.on("request", lambda request: asked.append(request.url))
    opened.goto(studio.url)
    expect(opened.locator("#speak")).to_be_visible()
    yield opened
    opened.close()
    for refinement in refinements.list_refinements():  # Saving a voice starts one.
        refinements.discard(refinement.key)
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []
