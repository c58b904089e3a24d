import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from engine.corpus.dataset import delete_dataset, list_datasets
from engine.corpus.importing.sources import open_dataset
from tests.studio.widgets import unfold

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_datasets_yet(page):
    for name in list_datasets():
        delete_dataset(name)


def test_import_filter_play_edit_exclude_export_and_undo(page, made, tmp_path):
    lines = ["audio_file|text|speaker|language", "gone.flac|Not there|asha|en"]
    (tmp_path / "book").mkdir()
    for row in made("woman"):
        shutil.copy(row["path"], tmp_path / "book")
        lines.append(f"{row['path'].name}|{row['text']}|<b>asha</b>|en")
    lines[-2] = lines[-2].replace(
        "Nobody has seen my keys.", "<i>Nobody</i> has seen my keys, or all of these very many extra words"
    )
    (tmp_path / "book" / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")
    table, position, overview = (page.locator(f"#{name}") for name in ("clip-table", "position", "overview"))

    page.get_by_role("tab", name="Dataset", exact=True).click()
    page.get_by_role("tab", name="Upload a dataset").click()
    page.locator("#dataset-files input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "book", "zip", tmp_path / "book")
    )
    expect(page.locator("#dataset-files a[download]")).to_be_visible()
    page.get_by_role("button", name="Import these files").click()
    expect(overview).to_contain_text("1 flagged")
    expect(overview).to_contain_text("<b>asha</b>")
    expect(position).to_have_text("1 to 6 of 6")
    page.get_by_text("Rows left out (1)").click()
    expect(page.locator("#left-out")).to_contain_text("line 2: The audio file 'gone.flac' was not found")

    page.get_by_label("Search").fill("narrow")
    expect(position).to_have_text("1 to 1 of 1")
    page.get_by_label("Search").fill("")
    expect(position).to_have_text("1 to 6 of 6")
    page.get_by_label("Show").click()
    page.get_by_role("option", name="Flagged").click()
    expect(position).to_have_text("1 to 1 of 1")

    table.get_by_text("<i>Nobody</i>").last.click()
    expect(page.get_by_alt_text("Energy, mel spectrogram and pitch")).to_be_visible()
    page.wait_for_function(
        "document.querySelector('#clip-player #waveform > div')?.shadowRoot.querySelector('audio').currentTime > 0.2"
    )
    page.locator("#clip-text textarea").fill("Nobody has seen my keys?")
    page.get_by_role("button", name="Save as reviewed").click()
    expect(position).to_have_text("No clips match")
    expect(overview).to_contain_text("0 flagged")
    with page.expect_download() as started:
        page.get_by_role("button", name="Export metadata.csv").click()
        page.locator("#dataset-export a[download]").click()
    assert "|Nobody has seen my keys?|" in Path(started.value.path()).read_text(encoding="utf-8")

    page.get_by_role("button", name="Exclude", exact=True).click()
    expect(overview).to_contain_text("1 excluded")
    page.get_by_role("button", name="Undo").click()
    expect(overview).to_contain_text("0 excluded")
    page.get_by_role("button", name="Undo").click()
    expect(table).to_contain_text("<i>Nobody</i>")
    expect(overview).to_contain_text("1 flagged")


def test_a_corpus_is_tokenised_and_a_clip_is_heard_through_the_codec(page, one_speaker, tiny_codec, tmp_path):
    dataset = open_dataset(str(one_speaker))
    page.get_by_role("tab", name="Dataset", exact=True).click()
    unfold(page, "More")
    unfold(page, "Large corpora")
    page.locator("#corpus-source input").fill(dataset.name)
    page.get_by_label("Other weights, as a Hub name").fill(str(tiny_codec("encodec")))
    page.locator("#tokens-out input").fill(str(tmp_path / "tokens"))
    page.get_by_role("button", name="Tokenise").click()
    page.locator("#clip-table").get_by_text(".", exact=False).last.click()
    expect(page.locator("#clip-text")).to_be_visible()
    page.get_by_role("button", name="Hear the chosen clip").click()
    expect(page.locator("#codec-player")).to_contain_text("After encodec")
    expect(page.locator("#tokens-job")).to_contain_text("has 8 clips of 1 speaker,")
    assert len(list(tmp_path.rglob("*.npy"))) == 8
