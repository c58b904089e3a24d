"""What a flow checkpoint shows of itself: the golden prompts in each kind of voice, and a picture of an alignment."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor

from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.loading.batches import Reader
from engine.drawing import as_png, tone_down
from engine.models.flow.patches import PATCH_S
from engine.models.flow.record import FLOW
from engine.models.registry import checkpoint_voice, forget_model
from engine.models.voice import BaseModel, Reference
from engine.runtime.progress import ignore_progress
from engine.storage.atomic import write_bytes
from engine.training.previews import speak_golden_prompt
from engine.voices.cloning import clone_voice
from engine.voices.trained import keep_reference


class FlowPreviews:
    """Speaks each checkpoint's samples, with the longest clip of each language and gender as the reference."""

    def __init__(self, reader: Reader, clips: np.ndarray, run_folder: Path | None) -> None:
        self.alignment: tuple[Tensor, Tensor, str] | None = None  # Distances, each patch's token, and the symbols.
        self.references: dict[tuple[str, str], Reference] = {}
        longest_first = np.sort(clips, order=["frames", "draw"])[::-1]
        _, firsts = np.unique(longest_first[["language", "gender"]], return_index=True)
        for clip_id in longest_first["id"][firsts].tolist():
            clip = reader.about(clip_id)
            self.references[clip.language, clip.gender] = Reference(reader.samples(clip_id), clip.text, clip.language)
        if run_folder:
            keep_reference(run_folder, next(iter(self.references.values())), BaseModel(FLOW.name, "", "", ""))

    def write(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Write the picture and the samples. A clip of unknown gender speaks only if its language has no other."""
        if self.alignment:
            _draw_alignment(*self.alignment, folder / "alignment.png")
        languages_with_gender = {language for language, gender in self.references if gender}
        try:
            for (language, gender), reference in self.references.items():
                if gender or language not in languages_with_gender:
                    voice = clone_voice(reference, "sample", None, ignore_progress, checkpoint_voice(checkpoint))
                    speak_golden_prompt(voice, language, gender, folder, reference.transcript or "")
        finally:
            forget_model()


def _draw_alignment(distances: Tensor, path: Tensor, symbols: str, file: Path) -> None:
    figure = Figure(figsize=(7.6, 2.4), layout="constrained")
    axes = figure.subplots()
    duration_s = len(path) * PATCH_S
    extent = (0, duration_s, -0.5, distances.shape[1] - 0.5)
    axes.imshow(-distances.T.clamp(min=1e-3).log().numpy(), "magma", origin="lower", aspect="auto", extent=extent)
    axes.step(np.arange(len(path)) * PATCH_S, path.numpy(), where="post", color="cyan", linewidth=1.2)
    tone_down(axes, "Token", f"Alignment of a held-out clip's {len(symbols)} symbols. Bright is alike.")
    axes.xaxis.set_major_formatter("{x:g} s")
    write_bytes(file, as_png(figure))
