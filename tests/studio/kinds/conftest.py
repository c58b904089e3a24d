"""Each file here tries one kind of fault in every tab where it can occur, in a workspace with two of everything."""

from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect

from tests.full_workspace import copy_into
from tests.studio.conftest import Studio


@pytest.fixture(scope="package")
def studio(tmp_path_factory):
    running = Studio(tmp_path_factory.mktemp("kinds"))
    yield running
    running.stop()


@pytest.fixture
def home(studio, full_original, monkeypatch):
    """Put the studio's workspace back as it was made."""
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    stop_workers(studio.home)
    copy_into(full_original, studio.home)
    yield studio.home
    stop_workers(studio.home)


@pytest.fixture
def open_page(owner, studio, home):
    """Return a function that opens the studio in a browser tab."""
    opened = []

    def open_one():
        opened.append(owner.new_page())
        opened[-1].goto(studio.url)
        expect(opened[-1].locator("#speak")).to_be_visible()
        return opened[-1]

    yield open_one
    for page in opened:
        page.close()


@pytest.fixture
def page(open_page):
    return open_page()


def stop_workers(home):
    """Kill the jobs that a test has started, which would take a core from the next."""
    for process in psutil.process_iter(["cmdline"]):
        if any(argument.startswith(str(home)) for argument in process.info["cmdline"] or ()):
            with suppress(psutil.Error):
                process.kill()
                process.wait(0.2)
