"""With any one file cut or emptied, every tab opens, and the file's own tab names it and shows the rest."""

import json
import random
import secrets

import pytest
import requests
from playwright.sync_api import expect

from tests.full_workspace import FILES, NAMES, damage
from tests.studio.widgets import TABS, show

SHOWN = {
    "voice": "#voice-about",
    "chapter": "#wording",
    "dataset": "#overview",
    "run": "#curves",
    "comparison": "#grid",
}


class Visit:
    """Sends the studio what a browser does when a tab is opened, in a tenth of the browser's time.

    The chapter Dawn is chosen, because a damaged take is found only when its chapter is opened.
    """

    def __init__(self, studio):
        self.api = f"{studio.url}gradio_api/queue"
        self.session = {"session_hash": secrets.token_hex(8)}
        config = requests.get(f"{studio.url}config").json()
        parts = config["components"]
        self.handlers = [handler for handler in config["dependencies"] if handler["backend_fn"]]
        self.values = {part["id"]: part["props"].get("value") for part in parts}
        self.values |= {part["id"]: part["props"].get("value") or "" for part in parts if part["type"] == "textbox"}
        self.values |= {part["id"]: "Dawn" for part in parts if part["props"].get("elem_id") == "chapter-choice"}
        self.tabs = {part["props"]["label"]: part["id"] for part in parts if part["type"] == "tabitem"}

    def open_tab(self, title):
        """Return all that the tab's handlers send back, as JSON."""
        opening = [handler for handler in self.handlers if [self.tabs[title], "select"] in handler["targets"]]
        assert opening
        return json.dumps([self._call(handler) for handler in opening], ensure_ascii=False)

    def open_every_tab(self):
        return {kind: self.open_tab(title) for kind, (title, _) in TABS.items()} | {"words": self.open_tab("Speak")}

    def _call(self, handler):
        body = {"fn_index": handler["id"], "data": [self.values[part] for part in handler["inputs"]]}
        requests.post(f"{self.api}/join", json=body | self.session).raise_for_status()
        messages = []
        with requests.get(f"{self.api}/data", params=self.session, stream=True) as stream:
            for line in filter(None, stream.iter_lines()):
                messages.append(json.loads(line.removeprefix(b"data:")))
                if messages[-1]["msg"] == "process_completed":
                    break
        assert messages[-1]["success"], messages
        assert [message for message in messages if message.get("title") == "That did not work"] == []
        return messages


def test_no_tab_of_a_sound_workspace_has_the_words_that_name_damage(studio, home):
    sent = Visit(studio).open_every_tab()
    assert [words for kind, words in FILES.values() if words and words in sent[kind]] == []


@pytest.mark.parametrize("pattern", FILES)
def test_a_files_own_tab_names_the_damage_and_lists_the_rest(studio, home, pattern):
    damage_one(home, pattern)
    kind, words = FILES[pattern]
    sent = Visit(studio).open_tab(TABS[kind][0] if kind in TABS else "Speak")
    assert words in sent if words else "damaged" not in sent
    assert all(name in sent for name in NAMES.get(kind, ()))


@pytest.mark.parametrize("kind", [*NAMES, "words"])
def test_every_tab_opens_with_all_the_files_of_a_kind_damaged(studio, home, kind):
    for pattern in [pattern for pattern in FILES if FILES[pattern][0] == kind]:
        damage_one(home, pattern)
    sent = Visit(studio).open_every_tab()
    assert all(name in sent[other] for other, names in NAMES.items() if other != kind for name in names)


def damage_one(home, pattern):
    chance = random.Random(pattern)
    damage(chance.choice(sorted(home.glob(pattern))), chance.choice(["cut", "emptied"]), chance)


def test_in_a_browser_each_tab_shows_a_damaged_thing_and_then_a_whole_one(home, open_page):
    patterns = ("voices/Binu.*", "chapters/Dawn/chapter.json", "datasets/docs/*.sqlite", "runs/ft1/config.toml")
    for pattern in (*patterns, "comparisons/1/job/state.json"):
        damage(next(home.glob(pattern)), "cut", random.Random(0))
    page = open_page()
    for kind, names in NAMES.items():
        damaged, whole = reversed(names) if kind == "voice" else names
        show(page, kind, damaged)
        expect(page.locator(f"#damage-{kind}")).to_contain_text(damaged)
        show(page, kind, whole)
        expect(page.locator(SHOWN[kind])).to_be_visible()
    expect(page.locator(".toast-body")).to_have_count(0)
