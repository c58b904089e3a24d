"""Every stored format carries a version, and a newer one is refused by name."""

from engine.errors import SwaraError


class NewerFormat(SwaraError):
    """A newer Swara wrote the file. It is not damaged, and must be left as it is."""


def check_version(what: str, found: object, supported: int) -> None:
    """Refuse a stored format version that is invalid, or above `supported`."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise SwaraError(f"{what} has no valid format version (found {found!r}). It is damaged, or not Swara's.")
    if found > supported:
        raise NewerFormat(f"{what} has format version {found}, and this Swara reads up to {supported}. Update Swara.")
