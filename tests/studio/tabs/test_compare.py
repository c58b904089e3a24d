import re

from playwright.sync_api import expect

from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.listening import verdict_on, votes_of
from engine.jobs.training_jobs import run_here
from engine.runtime.progress import ignore_progress
from engine.training.tasks.finetune.task import Finetune
from tests.studio.widgets import hear_a_side

PROMPT = "Go <img src=x> now."


def test_a_grid_is_built_and_judged_blind_by_keyboard_and_the_verdict_outlives_the_page(
    judges, owner, other_studio, one_speaker, monkeypatch
):
    studio = other_studio(SWARA_SPEAKER_JUDGE="resemblyzer")
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    page = owner.new_page()
    page.goto(studio.url)
    monkeypatch.setattr(Finetune, "preview", lambda *_: None)
    run = run_here("Zebra", "finetune-debug", {"data_dir": str(one_speaker), "max_steps": 1}, ignore_progress, print)
    page.get_by_role("tab", name="Train").click()
    page.get_by_role("button", name="Next: compare step 1 by ear").click()
    expect(page.locator("#systems")).to_contain_text("Zebra step 1")
    page.locator("#own-prompts textarea").fill(PROMPT)
    page.get_by_label("Held-out prompts").fill("0")
    page.get_by_role("button", name="Build the grid").click()
    expect(page.locator("#grid td audio")).to_have_count(2)
    expect(page.locator("#grid .prompt")).to_have_text(PROMPT)
    expect(page.locator("#scores")).to_contain_text(re.compile("Lower is better.*Higher is better.*Resemblyzer"))
    comparison = load_comparison(list_comparisons()[0][1])
    sighted = {audio.get_attribute("src") for audio in page.locator("#grid audio").all()}
    trained = comparison.cell(1, 0).read_bytes()

    page.get_by_placeholder("Your name").fill("Asha")
    page.get_by_role("button", name="Start listening").click()
    addresses = []
    sides = set()
    for count in range(20):
        expect(page.locator("#trial")).to_contain_text(f"Votes so far: {count}.")
        assert not re.search("Zebra|Instant", page.locator("body").inner_text() + page.locator("#blind").inner_html())
        addresses += [page.locator(f"#trial audio[aria-label={side}]").get_attribute("src") for side in "AB"]
        side = "a" if page.request.get(f"{studio.url}{addresses[-2]}").body() == trained else "b"
        sides.add(side)
        hear_a_side(page)
        page.keyboard.press(side)
    assert sides == {"a", "b"} and len(set(addresses) - sighted) == 40
    assert not any(re.search(f"Zebra|step|base|{comparison.cell(1, 0).stem}", address[-30:]) for address in addresses)
    for key, count in (("", 20), ("n", 21), ("u", 20)):
        if key:
            hear_a_side(page)
            page.keyboard.press(key)
        expect(page.locator("#trial")).to_contain_text(f"Votes so far: {count}.")

    page.reload()
    expect(page.locator("#trial")).to_contain_text("Votes so far: 20.")
    assert not re.search("Zebra|Instant", page.locator("body").inner_text())
    page.get_by_role("button", name="Finish, and see").click()
    expect(page.locator("#verdict")).to_contain_text("Zebra step 1 wins, after 20 votes.")
    # This is another process than the studio, so the votes are on the disk.
    assert verdict_on(comparison, "likeness").sentence == "Zebra step 1 wins, after 20 votes."
    assert {vote["listener"] for vote in votes_of(comparison)} == {"Asha"}
    page.locator("#winner-consent input").check()
    page.get_by_role("button", name="Pin the winner for likeness, “Zebra step 1”").click()
    expect(page.get_by_text("saved as the voice Zebra step 1")).to_be_visible()
    assert run.checkpoints.best().is_pinned
    page.close()
