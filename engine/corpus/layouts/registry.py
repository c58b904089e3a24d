"""The layouts that Swara reads. Read `LAYOUTS` when it is needed, since more may be registered later."""

from engine.corpus.layouts.ai_hub import AI_HUB
from engine.corpus.layouts.any_table import ANY_TABLE
from engine.corpus.layouts.clips import CLIPS
from engine.corpus.layouts.common_voice import COMMON_VOICE
from engine.corpus.layouts.json_lines import JSON_LINES
from engine.corpus.layouts.ljspeech import LJSPEECH
from engine.corpus.layouts.native import NATIVE
from engine.corpus.layouts.published import PUBLISHED
from engine.corpus.layouts.record import Layout
from engine.errors import SwaraError

# A layout comes before any more general one that would take its files.
_BUILT_IN = (LJSPEECH, COMMON_VOICE, *PUBLISHED, NATIVE, JSON_LINES, AI_HUB, ANY_TABLE, CLIPS)
LAYOUTS: dict[str, Layout] = {layout.name: layout for layout in _BUILT_IN}


def register_layout(layout: Layout) -> None:
    """Add a layout. It is tried before the built-in ones of its kind, named or guessed, so it can take their files."""
    if layout.name in LAYOUTS:
        raise SwaraError(f"There is a layout called {layout.name!r} already. Choose another name.")
    LAYOUTS[layout.name] = layout


def unregister_layout(name: str) -> None:
    """Remove a layout that `register_layout` added."""
    del LAYOUTS[name]


def layouts_in_order() -> list[Layout]:
    """Return the layouts as they are tried: the named ones, then the guesses."""
    return sorted(LAYOUTS.values(), key=lambda layout: (layout.is_guess, layout in _BUILT_IN))


def layout_names() -> str:
    """Return the names of the layouts, for help and messages."""
    return ", ".join(layout.name for layout in layouts_in_order())
