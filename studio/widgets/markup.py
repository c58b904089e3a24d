"""Small pieces of HTML. Whatever they are given is escaped."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Literal

import gradio as gr

MASTHEAD = """<header class="masthead"><h1>Swara <span lang="hi">स्वर</span></h1>
<p>Clone a voice from one clip, and hear it speak English or Hindi.</p></header>"""


def heading(title: str, hint: str = "", step: int | None = None) -> gr.HTML:
    number = f'<span class="step">{step}</span>' if step else ""
    return gr.HTML(f'<div class="heading"><h2>{number}{escape(title)}</h2><p>{escape(hint)}</p></div>', padding=False)


def notes(messages: Iterable[str], kind: Literal["good", "advice", "problem"] = "advice") -> str:
    return "".join(f'<p class="note {kind}" role="status">{escape(message)}</p>' for message in messages)


def facts(values: Mapping[str, str]) -> str:
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in values.items())
    return f'<dl class="facts">{rows}</dl>'
