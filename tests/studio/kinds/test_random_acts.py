"""Two hundred seeded acts all over the page. Nothing typed is lost, and only what was acted on changes."""

import itertools
import random
import re
import time

import pytest
from playwright.sync_api import expect

from engine.corpus.dataset import load_dataset
from engine.corpus.queries import read_clip
from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.listening import votes_of
from engine.models.voice import fingerprint
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.speech.results import list_results
from engine.voices import library
from tests.full_workspace import NAMES, stored_names
from tests.studio.conftest import WAIT_MS
from tests.studio.widgets import choose, hear_a_side, open_tab, reload, show, unfold

NUM_ACTS = 200
WORDS = ["Red", "Blue", "Green", "Brown", "Black", "White"], ["cats", "dogs", "birds", "ships", "trees", "hills"]
CLIPS = (1, 2)
ALIASES = {"Asha": "nova", "Binu": "onyx"}


def stored():
    """Return all that the acts could change."""
    things = {kind: stored_names(kind) for kind in NAMES}
    things |= {name: fingerprint(library.load_voice(name)) for name in NAMES["voice"]}
    for name, number in itertools.product(NAMES["chapter"], (0, 1)):
        notes = read_chapter(chapter_folder(name)).take(number)[1]
        things[name, number] = (notes.spoken, notes.attempt)
    for name, number in itertools.product(NAMES["dataset"], CLIPS):
        clip = read_clip(load_dataset(name), number)
        things[name, number] = (clip["text"], bool(clip["excluded"]))
    things |= {("aliases", name): library.aliases_of(name) for name in NAMES["voice"]}
    things |= {("votes", title): len(votes_of(load_comparison(number))) for title, number in list_comparisons()}
    return things | {"results": [(result.text, result.voice) for result in list_results()]}


def wait_until(page, condition):
    deadline = time.monotonic() + WAIT_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(20)


class User:
    """Acts on the page, and keeps what they have typed and what they expect to be stored."""

    def __init__(self, page):
        self.page = page
        self.chance = random.Random(33)
        self.expected = stored()
        self.typed = {}  # By a box's selector, or by the sentence or the clip that it was typed over.
        self.chosen = {"Voice": "american-female"}
        self.acts = {
            "Speak": [self.type_text, self.type_text, self.choose_voice, self.choose_voice, self.speak],
            "Books and dubs": [self.type_long_text, self.choose_sentence, self.type_wording, self.retake],
            "Dataset": [self.choose_clip, self.type_transcript, self.save_clip, self.exclude_clip],
            "Train": [self.type_run_name],
            "Voices": [self.toggle_alias],
            "Compare": [self.type_listener, self.vote],
        }

    def words(self):
        return " ".join(map(self.chance.choice, WORDS)) + "."

    def fill(self, selector, key=None):
        self.typed[key or selector] = self.words()
        self.page.locator(selector).fill(self.typed[key or selector])

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def open(self, tab):
        """Open a tab, and find there what was typed and chosen."""
        open_tab(self.page, tab)
        for selector, text in self.typed.items():
            if isinstance(selector, str) and self.page.locator(selector).is_visible():
                expect(self.page.locator(selector)).to_have_value(text)
        if tab == "Speak":
            expect(self.page.get_by_label("Voice", exact=True)).to_have_value(re.compile(self.chosen["Voice"]))
        elif tab in self.chosen:
            self.expect_in_box(tab)
        elif tab in ("Books and dubs", "Dataset"):
            self.acts[tab][1 if tab == "Books and dubs" else 0]()

    def expect_in_box(self, tab):
        key = self.chosen[tab]
        if tab == "Dataset":
            expect(self.page.locator("#dataset-choice input")).to_have_value(key[0])
            expect(self.page.locator("#clip-about")).to_contain_text(
                read_clip(load_dataset(key[0]), key[1])["audio_file"]
            )
        else:
            expect(self.page.locator("#sentence input")).to_have_value(re.compile(f"^{key[1] + 1}"))
        box = self.page.locator("#clip-text textarea" if tab == "Dataset" else "#wording textarea")
        expect(box).to_have_value(self.typed.get(key, self.expected[key][0]))

    def type_text(self):
        self.fill("#text textarea")

    def type_long_text(self):
        self.fill("#chapter-text textarea")

    def type_run_name(self):
        self.fill("#run-name input")

    def type_listener(self):
        self.fill("input[placeholder='Your name']")

    def vote(self):
        title = self.chance.choice(NAMES["comparison"])
        show(self.page, "comparison", title)
        self.type_listener()
        self.press("Start listening")
        expect(self.page.locator("#trial")).to_be_visible()
        before = self.page.locator("#trial .position").inner_text()
        hear_a_side(self.page)
        self.page.locator("#vote-same").click()
        self.expected["votes", title] += 1
        expect(self.page.locator("#trial .position")).not_to_have_text(before)
        self.press("Finish, and see the verdict")
        expect(self.page.locator("#trial")).to_be_hidden()

    def toggle_alias(self):
        name = self.chance.choice(NAMES["voice"])
        show(self.page, "voice", name)
        if not self.page.locator("#aliases").is_visible():
            unfold(self.page, "Speech clients")
        expect(self.page.locator("#aliases")).to_contain_text(f"{name} answers to")
        wanted = self.expected["aliases", name] = [] if self.expected["aliases", name] else [ALIASES[name]]
        self.page.locator("#aliases").get_by_label(ALIASES[name]).click()
        wait_until(self.page, lambda: library.aliases_of(name) == wanted)

    def choose_voice(self):
        self.chosen["Voice"] = self.chance.choice(["Asha", "Binu", "british-female"])
        self.page.get_by_label("Voice", exact=True).click()
        # A page opens with the voices that the studio started with, and a click must not land as those are replaced.
        expect(self.page.get_by_role("option", name=re.compile("Asha|Binu"))).to_have_count(2)
        self.page.get_by_role("option", name=self.chosen["Voice"]).click()
        expect(self.page.get_by_label("Voice", exact=True)).to_have_value(re.compile(self.chosen["Voice"]))

    def speak(self):
        self.type_text()
        self.page.locator("#speak").click()
        self.expected["results"].insert(0, (self.typed["#text textarea"], self.chosen["Voice"]))
        self.choose_voice()
        self.type_text()
        expect(self.page.locator("#speak")).to_be_enabled()

    def choose_sentence(self):
        name, number = self.chosen["Books and dubs"] = self.chance.choice(NAMES["chapter"]), self.chance.randrange(2)
        choose(self.page, "Your readings", name)
        expect(self.page.locator("#chapter-choice input")).to_have_value(f"{name} (text)")
        self.page.locator("#sentence input").click()
        expect(self.page.get_by_role("option", name=f"{name} came")).to_be_visible()
        self.page.get_by_role("option").nth(number).click()
        self.expect_in_box("Books and dubs")

    def type_wording(self):
        self.fill("#wording textarea", self.chosen["Books and dubs"])

    def retake(self):
        key = self.chosen["Books and dubs"]
        self.press("Retake this sentence")
        self.expected[key] = (self.typed.pop(key, self.expected[key][0]), self.expected[key][1] + 1)
        self.choose_sentence()
        expect(self.page.get_by_role("button", name="Retake this sentence")).to_be_enabled()

    def choose_clip(self):
        name, number = self.chosen["Dataset"] = self.chance.choice(NAMES["dataset"]), self.chance.choice(CLIPS)
        self.page.locator("#dataset-choice input").click()
        self.page.get_by_role("option", name=name).click()
        expect(self.page.get_by_role("button", name=f"Next: train on {name}")).to_be_visible()
        self.page.locator("#clip-table [data-col='0']", has_text=re.compile(rf"^\s*{number}\b")).last.click()
        self.expect_in_box("Dataset")

    def type_transcript(self):
        self.fill("#clip-text textarea", self.chosen["Dataset"])

    def save_clip(self):
        key = self.chosen["Dataset"]
        self.press("Save as reviewed")
        self.expected[key] = (self.typed.pop(key, self.expected[key][0]), self.expected[key][1])
        expect(self.page.locator("#clip-table")).to_contain_text(self.expected[key][0])

    def exclude_clip(self):
        key = self.chosen["Dataset"]
        text, is_excluded = self.expected[key]
        self.press("Include again" if is_excluded else "Exclude")
        self.expected[key] = (text, not is_excluded)
        expect(
            self.page.get_by_role("button", name="Exclude" if is_excluded else "Include again", exact=True)
        ).to_be_visible()


@pytest.mark.restarts
def test_nothing_typed_is_lost_and_only_what_was_acted_on_changes(page, studio):
    user = User(page)
    at_first = stored()
    tab = "Speak"
    for number in range(1, NUM_ACTS + 1):
        if number == NUM_ACTS // 2:
            studio.restart(page)
            expect(page.get_by_role("tab", name=tab, exact=True)).to_have_attribute("aria-selected", "true")
            user.open(tab)
        elif number % 60 == 0:
            reload(page)
            expect(page.get_by_role("tab", name=tab, exact=True)).to_have_attribute("aria-selected", "true")
            user.open(tab)
        elif user.chance.random() < 0.2:
            tab = user.chance.choice(list(user.acts))
            user.open(tab)
        else:
            user.chance.choice(user.acts[tab])()
        if number % 20 == 0:
            page.wait_for_timeout(300)
            assert stored() == user.expected, number
    for tab in user.acts:
        user.open(tab)
    changed = {key[0] for key in at_first if isinstance(key, tuple) and user.expected[key] != at_first[key]}
    assert user.expected["results"] and {"votes", "aliases"} < changed
    assert changed & set(NAMES["chapter"]) and changed & set(NAMES["dataset"])
