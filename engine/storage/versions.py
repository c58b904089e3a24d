"""Every stored format carries a version, and a newer one is refused by name."""

from engine.errors import SwaraError


def check_version(what: str, found: object, supported: int) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise SwaraError(f"{what} has no valid format version (found {found!r}). It is damaged, or not Swara's.")
    if found > supported:
        raise SwaraError(f"{what} has format version {found}, and this Swara reads up to {supported}. Update Swara.")
