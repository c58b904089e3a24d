"""Puts the tabs together, with the theme, CSS and scripts. Fonts are the system's, so nothing loads from elsewhere."""

import json
from pathlib import Path
from typing import Any

import gradio as gr

from engine.evaluation.report import STYLESHEET
from engine.training.runs.folder import load_run
from engine.upkeep.sweeping import PAGE_FILES_LIFE_S
from studio.tabs.chapters.tab import ChaptersTab
from studio.tabs.compare.tab import CompareTab
from studio.tabs.dataset.tab import DatasetTab
from studio.tabs.speak.tab import SpeakTab
from studio.tabs.train.tab import TrainTab
from studio.tabs.voices import VoicesTab
from studio.visitors import scratch_folder
from studio.widgets.choices import voice_choices
from studio.widgets.events import Handler, Updates, Values, forget_visitor, in_browser, on_event, put_browser_first
from studio.widgets.files import KEPT_UPLOADS_S
from studio.widgets.markup import masthead

_STATIC = Path(__file__).with_name("static")


def theme() -> gr.themes.Base:
    return gr.themes.Base(
        primary_hue="orange",
        secondary_hue="amber",
        neutral_hue="stone",
        radius_size="lg",
        font=["system-ui", "Segoe UI", "Noto Sans", "Noto Sans Devanagari", "Nirmala UI", "sans-serif"],
        font_mono=["ui-monospace", "Consolas", "monospace"],
    ).set(
        body_background_fill="#faf7f2",
        body_background_fill_dark="#151311",
        body_text_color_subdued="*neutral_500",
        block_background_fill_dark="*neutral_900",
        input_background_fill="*neutral_100",
        input_background_fill_dark="*neutral_800",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover_dark="*primary_600",
        button_primary_text_color="white",
        block_title_text_color="*neutral_700",
        block_title_text_weight="600",
    )


def stylesheet() -> str:
    """Return the page's CSS. It starts with the report's, because the Compare tab shows the same tables."""
    return "".join(path.read_text(encoding="utf-8") for path in (STYLESHEET, _STATIC / "studio.css"))


def head(is_demo: bool) -> str:
    """Return the page's scripts, as HTML for its head. What the browser stores is its workspace's alone."""
    life_s = PAGE_FILES_LIFE_S["demo"] if is_demo else KEPT_UPLOADS_S
    facts = {"workspace": scratch_folder().parent.name, "isDemo": is_demo, "fileLifeS": life_s}
    scripts = [f"window.swaraPage = {json.dumps(facts)};"]
    scripts += (path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("*.js")))
    return "".join(f"<script>{script}</script>" for script in scripts)


def build_page(has_login: bool) -> gr.Blocks:
    with gr.Blocks(title="Swara", analytics_enabled=False) as page:
        gr.HTML(masthead(with_log_out=has_login), padding=False)
        with gr.Tabs(elem_id="tabs") as tabs:
            speak = SpeakTab(page)
            ChaptersTab()
            VoicesTab()
            _lead_on(DatasetTab(), TrainTab(tabs), CompareTab(), speak)
            _move_out_of(tabs, page)
        in_browser([page.load], "() => swaraReturnToTab()")
        page.unload(forget_visitor)
        put_browser_first(page)
    return page


def _lead_on(dataset: DatasetTab, train: TrainTab, compare: CompareTab, speak: SpeakTab) -> None:
    """Connect the buttons that end Dataset, Train and Compare. Each chooses its thing in the next tab, and opens it."""

    def lead(button: gr.Button, choose: Handler, inputs: set[Any], outputs: list[Any], title: str) -> None:
        chosen = on_event([button.click], choose, inputs=inputs, outputs=outputs)
        chosen.then(None, js=f"() => swaraOpenTab({json.dumps(title)})")

    def train_on(values: Values) -> Updates:
        return train.form.choose_dataset(values[dataset.choice])

    def compare_checkpoint(values: Values) -> Updates:
        shown = train.checkpoints.shown.read(values)
        return compare.form.fill_from(load_run(shown.run or ""), shown.step or 0) | compare.blind.trial.write("")

    def speak_as(values: Values) -> Updates:
        voices = gr.update(choices=voice_choices(), value=compare.winner.voice.read(values))
        return {speak.voice: voices, speak.model: ""}

    form = compare.form
    filled = [form.is_wanted.box, form.systems, form.dataset, form.speaker, form.clips, compare.blind.trial.box]
    lead(dataset.train, train_on, {dataset.choice}, train.form.outputs, "Train")
    lead(train.checkpoints.compare, compare_checkpoint, {train.checkpoints.shown.box}, filled, "Compare")
    lead(compare.winner.speak, speak_as, {compare.winner.voice.box}, [speak.voice, speak.model], "Speak")


def _move_out_of(tabs: gr.Tabs, page: gr.Blocks) -> None:
    """Move every child that is no tab to the page itself, where a note or a timer is always at work.

    Gradio places a tab by its index among all the children, so a timer there would hide another tab.
    """
    for stray in [child for child in tabs.children if not isinstance(child, gr.Tab)]:
        tabs.children.remove(stray)
        page.add(stray)
