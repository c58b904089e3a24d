"""Puts the tabs together."""

import gradio as gr

from studio.tabs.chapters.tab import ChaptersTab
from studio.tabs.compare.tab import CompareTab
from studio.tabs.dataset.tab import DatasetTab
from studio.tabs.speak.tab import SpeakTab
from studio.tabs.train.tab import TrainTab
from studio.tabs.voices.tab import VoicesTab
from studio.widgets.markup import MASTHEAD
from studio.widgets.work import forget_visitor


def build_page(file_life_s: int) -> gr.Blocks:
    with gr.Blocks(title="Swara", analytics_enabled=False, delete_cache=(3600, file_life_s)) as page:
        gr.HTML(MASTHEAD, padding=False)
        with gr.Tabs() as tabs:
            SpeakTab(page)
            ChaptersTab()
            VoicesTab()
            DatasetTab()
            TrainTab(tabs)
            CompareTab()
        # Gradio places a tab by its index among all the children, so a timer there would hide another tab.
        for stray in [child for child in tabs.children if not isinstance(child, gr.Tab)]:
            stray.unrender()
            stray.render()
        page.unload(forget_visitor)
    return page
