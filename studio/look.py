"""Colours and type. Fonts are the system's, so the page loads nothing from elsewhere."""

from pathlib import Path

import gradio as gr

from engine.evaluation.reports.report import STYLESHEET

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


def head() -> str:
    """Return the page's scripts, as HTML for its head."""
    scripts = (path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("*.js")))
    return "".join(f"<script>{script}</script>" for script in scripts)
