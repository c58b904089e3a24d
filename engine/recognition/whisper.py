"""Transcripts from Whisper, with the evidence needed to doubt them."""

import functools
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError
from engine.hub.catalogue import WHISPER, other_whisper
from engine.recognition.loading import load_frozen
from engine.runtime.progress import Progress, ignore_progress

WINDOW_S = 30.0
# Whisper spends several tokens on a Devanagari letter. Past these rates it is inventing.
_MAX_TOKENS_PER_S = {"en": 9, "hi": 26}
_MAX_TOKENS = 440
_MIN_VOCABULARY = 50_000
_MULTILINGUAL_VOCABULARY = 51_865
# Half a letter, or a control token that an older tokenizer does not know to be one.
_NOT_TEXT = re.compile(r"\ufffd|<\|[\w.]+\|>")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str
    log_probability: float  # Mean per token.
    finished: bool  # False when the output ran into its length cap.


class Whisper:
    def __init__(self, folder: Path) -> None:
        from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

        self.model = load_frozen(WhisperForConditionalGeneration, folder)
        self.extractor = WhisperFeatureExtractor.from_pretrained(folder)
        self.tokenizer = WhisperTokenizer.from_pretrained(folder)
        if len(self.tokenizer) < _MIN_VOCABULARY:  # Without its files, transformers makes an empty one.
            raise SwaraError(f"{folder} has no tokenizer. Add tokenizer.json, or vocab.json and merges.txt.")
        _complete_generation_config(self.model, self.tokenizer)
        self._lock = threading.Lock()
        self._last: tuple[bytes, torch.Tensor] | None = None

    @torch.no_grad()
    def transcribe(self, samples: Samples, language: str | None = None) -> Transcript:
        """Transcribe up to 30 s greedily. With no `language`, it is English or Hindi, whichever is likelier."""
        duration_s = len(samples) / SAMPLE_RATE
        if duration_s > WINDOW_S:
            raise ValueError(f"Whisper hears at most {WINDOW_S:g} s at a time, and was given {duration_s:.1f} s.")
        if language and f"<|{language}|>" not in getattr(self.model.generation_config, "lang_to_id", {}):
            raise SwaraError(f"This Whisper model does not know the language {language!r}.")
        with self._lock:
            encoded = self._encode(samples)
            language = language or self._language_of(encoded)
            return self._decode(encoded, language, duration_s)

    @torch.no_grad()
    def detect_language(self, samples: Samples) -> str:
        with self._lock:
            return self._language_of(self._encode(samples))

    def _encode(self, samples: Samples) -> torch.Tensor:
        """The last result is kept, so that finding the language and then transcribing encodes once."""
        key = samples.tobytes()
        if self._last is None or self._last[0] != key:
            heard = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
            features = self.extractor(heard, sampling_rate=RECOGNITION_RATE, return_tensors="pt").input_features
            self._last = key, self.model.get_encoder()(features.to(self.model.device)).last_hidden_state
        return self._last[1]

    def _language_of(self, encoded: torch.Tensor) -> str:
        config = self.model.generation_config
        start = torch.tensor([[config.decoder_start_token_id]], device=encoded.device)
        logits = self.model(encoder_outputs=(encoded,), decoder_input_ids=start).logits[0, -1]
        english, hindi, urdu = (logits[config.lang_to_id[f"<|{code}|>"]] for code in ("en", "hi", "ur"))
        return "en" if english >= torch.logaddexp(hindi, urdu) else "hi"  # Whisper takes much Hindi for Urdu.

    def _decode(self, encoded: torch.Tensor, language: str, duration_s: float) -> Transcript:
        from transformers.modeling_outputs import BaseModelOutput

        max_tokens = min(_MAX_TOKENS, 12 + round(duration_s * _MAX_TOKENS_PER_S.get(language, 26)))
        output = self.model.generate(
            encoder_outputs=BaseModelOutput(encoded),
            language=language,
            task="transcribe",
            num_beams=1,
            max_new_tokens=max_tokens,
            return_dict_in_generate=True,
            output_scores=True,
            force_unique_generate_call=True,
        )
        tokens = output.sequences[0]
        log_probability = torch.stack([scores[0].log_softmax(0).max() for scores in output.scores]).mean()
        text = self.tokenizer.decode(tokens, skip_special_tokens=True)
        text = _NOT_TEXT.sub("", text).strip()
        return Transcript(text, language, float(log_probability), int(tokens[-1]) == self.tokenizer.eos_token_id)


def _complete_generation_config(model: Any, tokenizer: Any) -> None:
    """Give an older fine-tune the tokens of the languages and tasks, which it was saved without."""
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    config = model.generation_config
    if getattr(config, "lang_to_id", None) or model.config.vocab_size < _MULTILINGUAL_VOCABULARY:
        return
    ids = tokenizer.get_vocab()
    config.lang_to_id = {token: ids[token] for code in LANGUAGES if (token := f"<|{code}|>") in ids}
    config.task_to_id = {task: ids[f"<|{task}|>"] for task in ("transcribe", "translate")}
    config.no_timestamps_token_id = ids["<|notimestamps|>"]
    config.is_multilingual = True
    config._from_model_config = False  # Or transformers would make it anew from the model's config.


_load = functools.cache(Whisper)


def check_whisper_name(model: str) -> None:
    if model not in WHISPER and not (Path(model) / "config.json").is_file() and not _HUB_NAME.fullmatch(model):
        raise SwaraError(f"{model!r} is not a Whisper model. Use {', '.join(WHISPER)}, a folder or a Hub name.")


def load_whisper(model: str = "base", progress: Progress = ignore_progress) -> Whisper:
    """Return `tiny`, `base`, `small`, the model in a folder, or one from the Hub by name. Each is loaded once."""
    check_whisper_name(model)
    if (Path(model) / "config.json").is_file() and model not in WHISPER:
        return _load(Path(model).resolve())
    return _load((WHISPER.get(model) or other_whisper(model)).fetch(progress))
