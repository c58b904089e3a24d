"""Swara's engine. The names in `__all__` are its public interface, and every submodule is internal."""

import ast
import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import SwaraError
from engine.version import VERSION as __version__

if TYPE_CHECKING:  # `__getattr__` reads these lines too.
    from engine.api.books import read_book
    from engine.api.datasets import Dataset, benchmark_loader, list_prompts, open_dataset, slice_recordings, tokenize
    from engine.api.dubs import dub
    from engine.api.evaluation import check_model, detect_watermark, evaluate, score
    from engine.api.installation import doctor, list_models
    from engine.api.publishing import publish
    from engine.api.readings import speak_batch, speak_to_file
    from engine.api.speech import Speech, convert, speak, stream
    from engine.api.text import (
        delete_pronunciation,
        list_book_names,
        list_pronunciations,
        open_book,
        open_subtitles,
        preview_text,
        set_pronunciation,
    )
    from engine.api.training import Run, plan_training, pull_run, train
    from engine.api.transcripts import transcribe
    from engine.api.voices import clone, export_voice, import_voice, load_voice, save_voice, set_aliases
    from engine.api.workspace import (
        delete,
        empty_bin,
        list_bin,
        list_chapters,
        list_datasets,
        list_runs,
        list_voices,
        rename,
        restore,
    )
    from engine.models.voice import Voice

# Otherwise onnxruntime reports its use to its makers, from threads that can abort a worker that is offline.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# By default torch's idle threads spin for milliseconds. Beside another busy program, that holds up those that work.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "400")
    os.environ.setdefault("KMP_BLOCKTIME", "0")

# Type checkers read only a list that is written out.
__all__ = [
    "Dataset", "Run", "Speech", "SwaraError", "Voice", "__version__", "benchmark_loader", "check_model", "clone",
    "convert", "delete", "delete_pronunciation", "detect_watermark", "doctor", "dub", "empty_bin", "evaluate",
    "export_voice", "import_voice", "list_bin", "list_book_names", "list_chapters", "list_datasets", "list_models",
    "list_prompts", "list_pronunciations", "list_runs", "list_voices", "load_voice", "open_book", "open_dataset",
    "open_subtitles", "plan_training", "preview_text", "publish", "pull_run", "read_book", "rename", "restore",
    "save_voice", "score", "set_aliases", "set_pronunciation", "slice_recordings", "speak", "speak_batch",
    "speak_to_file", "stream", "tokenize", "train", "transcribe",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import a public name's module when the name is first used, so that importing the package is instant."""
    if name in __all__:
        for node in ast.walk(ast.parse(Path(__file__).read_bytes())):
            if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
                globals()[name] = getattr(importlib.import_module(str(node.module)), name)
                return globals()[name]
    raise AttributeError(f"module 'engine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
