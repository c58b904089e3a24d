"""The record that says how to recognise one layout of a dataset, and how to read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from engine.corpus.layouts.folder import Folder
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row


@dataclass(frozen=True)
class Layout:
    """One layout. Add one with `register_layout`."""

    name: str  # As help and messages show it.
    # Returns the names of the files in a folder that list its clips, or none if the folder is not in this layout.
    recognise: Callable[[Folder], list[str]]
    # Yields the rows of one of those files. `Locator.row` makes each.
    read: Callable[[Locator, Folder, str], Iterable[Row | Rejected]]
    # Whether those files also list the clips in subfolders. If not, each subfolder is recognised by itself.
    covers_subfolders: bool = True
    is_guess: bool = False  # A guess is tried only after every named layout.
