"""The marks that direct speech, shown beside a text box."""

from html import escape

import gradio as gr

_MARKS = {
    "[pause 1.5]": "pause, in seconds",
    "*really*": "emphasis",
    "[Niamh](/nˈiv/)": "exact sounds",
    "[some words](speed=0.8 pitch=+2)": "pace, and pitch in semitones",
}


def marks_help() -> gr.HTML:
    """Add a line with an example of each mark."""
    items = "".join(f"<span><code>{escape(mark)}</code> {escape(about)}</span>" for mark, about in _MARKS.items())
    return gr.HTML(f'<p class="marks">{items}<span>SSML works too.</span></p>', padding=False)
