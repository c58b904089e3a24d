"""Puts the tabs together."""

import gradio as gr

from studio.tabs.chapters.tab import ChaptersTab
from studio.tabs.compare.tab import CompareTab
from studio.tabs.dataset.tab import DatasetTab
from studio.tabs.speak.tab import SpeakTab
from studio.tabs.train.tab import TrainTab
from studio.tabs.voices.tab import VoicesTab
from studio.widgets.markup import masthead
from studio.widgets.work import forget_visitor

_SWEEP_EVERY_S = 3600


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
