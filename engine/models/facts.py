"""What a user is told of a model before anything is fetched."""

from engine.models.record import ModelRecord
from engine.text.languages.registry import get_language
from engine.text.quoting import in_series


def is_ready(model: ModelRecord) -> bool:
    """Return whether a model's package and weights are on this computer."""
    return _has_package(model) and _has_weights(model)


def model_facts(model: ModelRecord) -> dict[str, str]:
    """Return a model's languages, hardware, download size and licence, each under its label."""
    names = [get_language(code).name for code in model.languages]
    download = "Nothing"
    if model.weights:
        size = f"{model.download_mb / 1000:.1f} GB" if model.download_mb >= 1000 else f"{model.download_mb} MB"
        download = f"{size}, already here" if _has_weights(model) else f"{size}, on first use"
    return {
        "Languages": in_series(names, "and"),
        "Hardware": model.hardware,
        "Download": download,
        "Licence": model.licence,
    }


def model_notices(model: ModelRecord) -> list[str]:
    """Return what a user must still do to use a model, and any caveat."""
    notices = []
    if model.extra and not _has_package(model):
        notices.append(f"{model.title} is not installed: run `{model.extra.install_command}`.")
    if model.weights and model.weights.is_gated and not _has_weights(model):
        notices.append(f"Its weights are gated: {model.weights.how_to_get_access}.")
    if model.caveat:
        notices.append(f"{model.caveat} To try it on this computer, run `swara models check {model.name}`.")
    return notices


def _has_package(model: ModelRecord) -> bool:
    return model.extra is None or model.extra.is_installed()


def _has_weights(model: ModelRecord) -> bool:
    return model.weights is None or model.weights.find() is not None
