"""Loads a transformers model from a folder, quietly and with a plain error."""

import re
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from safetensors import SafetensorError
from torch import Tensor

from engine.errors import SwaraError
from engine.kernel.products import use_kernel
from engine.runtime.device import choose_device

_TRAINING_ONLY = re.compile(r"masked_spec_embed|^(?:objective|classifier)\.")


def load_frozen(model_class: Any, folder: Path) -> Any:
    """Load a model for inference. A `pytorch_model.bin` goes through torch's weights-only loader."""
    quieten_transformers()
    try:
        model, report = model_class.from_pretrained(
            folder, dtype="float32", weights_only=True, local_files_only=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, EOFError, UnpicklingError, SafetensorError) as error:
        raise SwaraError(
            f"The model in {folder} cannot be loaded ({error}). Delete it and download it again."
        ) from error
    missing = [
        name
        for name, _ in model.named_parameters()
        if name in report["missing_keys"] and not _TRAINING_ONLY.search(name)
    ]
    if missing:  # transformers would leave them random.
        raise SwaraError(
            f"The model in {folder} lacks {len(missing)} of the weights of a {type(model).__name__}, "
            f"{missing[0]} among them. Use a model that was trained for this job."
        )
    use_kernel(model)
    return model.requires_grad_(False).eval().to(choose_device())


def quieten_transformers() -> None:
    """Turn off the library's progress bars and advice."""
    import transformers  # A name cannot be taken from it while another thread imports it. This waits for that.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def hidden_states(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    """Return a layer's hidden states, which some releases of transformers put in a tuple."""
    return output[0] if isinstance(output, tuple) else output
