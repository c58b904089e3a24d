"""A file that is offered for download only for as long as it is current."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import gradio as gr

from studio.widgets.files import current_request, withdraw
from studio.widgets.players import emptied_and_hidden


class Offer:
    """An export's link. Its methods return the update of `file`, and delete what a link served before."""

    def __init__(self, label: str, elem_id: str) -> None:
        self._label = label
        self.file = gr.File(label=label, visible=False, interactive=False, elem_id=elem_id)
        self._offered: dict[str | None, tuple[Path, Hashable]] = {}  # A file and its subject, for each open page.

    def show(self, path: Path, subject: Hashable = None, label: str | None = None) -> Any:
        """Offer a file from `new_folder`, which is an export of `subject`."""
        self.withdraw()
        self._offered[_session_id()] = (path, subject)
        return gr.update(value=str(path), label=label or self._label, visible=True)

    def withdraw(self, changed: Hashable = None) -> Any:
        """Take back this page's file, and every page's export of a subject that has `changed`."""
        for page, (path, subject) in list(self._offered.items()):
            if page == _session_id() or (changed is not None and subject == changed):
                withdraw(path)
                self._offered.pop(page, None)
        return emptied_and_hidden()


def _session_id() -> str | None:
    request = current_request()
    return request.session_hash if request else None
