"""The errors that are shown to a user as a sentence, with no traceback."""


class SwaraError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class Cancelled(SwaraError):
    """The user stopped the work."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class Interrupted(Cancelled):
    """A signal stopped the work, and a kill may soon follow."""
