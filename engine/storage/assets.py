"""The one place that knows where shipped files are: beside `engine` in a checkout, inside it in a wheel."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """Return the `assets` or `presets` folder."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder
