"""Small pieces of HTML: headings, notes, tables of facts and help on marks. Whatever they are given is escaped."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Literal

import gradio as gr

from engine.models.record import ModelRecord
from engine.models.registry import model_facts, model_notices
from engine.text.languages.registry import detect_language, names_with_rules

_NATIVE_NAME = "स्वर"

_MARK_EXAMPLES = {
    "[pause 1.5]": "pause, in seconds",
    "*really*": "emphasis",
    "[Niamh](/nˈiv/)": "exact sounds",
    "[some words](speed=0.8 pitch=+2)": "pace, and pitch in semitones",
}


def masthead(with_log_out: bool = False) -> str:
    """Return the page's title, and the line under it that says what Swara does."""
    title = f'<h1>Swara <span lang="{escape(detect_language(_NATIVE_NAME))}">{_NATIVE_NAME}</span></h1>'
    about = f"<p>Clone a voice from one clip, and hear it speak {escape(names_with_rules())}.</p>"
    log_out = '<a class="log-out" href="logout?all_session=false" target="_self">Log out</a>' if with_log_out else ""
    return f'<header class="masthead">{title}{about}{log_out}</header>'


def heading(title: str, hint: str = "", step: int | None = None) -> gr.HTML:
    """Add a heading, with a line of help under it and the number of a step before it."""
    number = f'<span class="step">{step}</span>' if step else ""
    return gr.HTML(f'<div class="heading"><h2>{number}{escape(title)}</h2><p>{escape(hint)}</p></div>', padding=False)


def notes(
    messages: Iterable[str], kind: Literal["good", "advice", "problem"] = "advice", limit: int | None = None
) -> str:
    """Return a coloured paragraph for each message. Those past the `limit` are folded away."""
    paragraphs = [f'<p class="note {kind}" role="status">{escape(message)}</p>' for message in messages]
    if limit is not None and len(paragraphs) > limit:
        summary = f"<summary>Show the other {len(paragraphs) - limit:,}</summary>"
        paragraphs[limit:] = [f'<details class="more-notes">{summary}{"".join(paragraphs[limit:])}</details>']
    return "".join(paragraphs)


def facts(values: Mapping[str, str]) -> str:
    """Return a table of names and their values."""
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in values.items())
    return f'<dl class="facts">{rows}</dl>'


def marks_help() -> gr.HTML:
    """Add a line with an example of each mark that directs speech."""
    items = "".join(
        f"<span><code>{escape(mark)}</code> {escape(about)}</span>" for mark, about in _MARK_EXAMPLES.items()
    )
    return gr.HTML(f'<p class="marks">{items}<span>SSML works too.</span></p>', padding=False)


def describe_model(model: ModelRecord) -> str:
    """Return a model's facts, what it still needs and any caveat, as HTML."""
    about = f"<p><b>{escape(model.title)}.</b> {escape(model.about)}</p>"
    return f'<div class="model-facts">{about}{facts(model_facts(model))}{notes(model_notices(model))}</div>'
