"""Puts the tabs together, with the theme, CSS and scripts. Fonts are the system's, so nothing loads from elsewhere."""

from pathlib import Path

import gradio as gr

from engine.evaluation.report import STYLESHEET
from studio.tabs.chapters.tab import ChaptersTab
from studio.tabs.compare.tab import CompareTab
from studio.tabs.dataset.tab import DatasetTab
from studio.tabs.speak.tab import SpeakTab
from studio.tabs.train.tab import TrainTab
from studio.tabs.voices import VoicesTab
from studio.widgets.events import forget_visitor
from studio.widgets.markup import masthead

_STATIC = Path(__file__).with_name("static")

_SWEEP_EVERY_S = 3600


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


def head() -> str:
    """Return the page's scripts, as HTML for its head."""
    scripts = (path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("*.js")))
    return "".join(f"<script>{script}</script>" for script in scripts)


def build_page(file_life_s: int, has_login: bool) -> gr.Blocks:
    """Build the studio's page. Uploads and takes are deleted once they are `file_life_s` old."""
    with gr.Blocks(title="Swara", analytics_enabled=False, delete_cache=(_SWEEP_EVERY_S, file_life_s)) as page:
        gr.HTML(masthead(with_log_out=has_login), padding=False)
        with gr.Tabs() as tabs:
            SpeakTab(page)
            ChaptersTab()
            VoicesTab()
            DatasetTab()
            TrainTab(tabs)
            CompareTab()
        _move_out_of(tabs)
        page.unload(forget_visitor)
    return page


def _move_out_of(tabs: gr.Tabs) -> None:
    """Move every child that is no tab to the page itself.

    Gradio places a tab by its index among all the children, so a timer there would hide another tab.
    """
    strays = [child for child in tabs.children if not isinstance(child, gr.Tab)]
    for stray in strays:
        stray.unrender()
        stray.render()
