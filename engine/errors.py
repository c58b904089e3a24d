"""The errors that are shown to a user as a sentence, with no traceback."""

STOPPED = "Stopped. Resume goes on from here."


class SwaraError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class Cancelled(SwaraError):
    """The user stopped the work."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class Interrupted(Cancelled):
    """A signal stopped the work, and a kill may soon follow."""


def file_error(error: OSError) -> SwaraError:
    """Turn what the system said of a file or a disk into a sentence."""
    where = f" ({str(error.filename)[:200]})" if error.filename else ""
    return SwaraError(f"A file could not be read or written: {error.strerror or error}{where}.")
