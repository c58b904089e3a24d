"""Whisper, an encoder-decoder transformer: greedy transcripts, their confidence, and language detection.

The encoder takes a log mel spectrogram padded to 30 s, and returns [1, 1500, width].
"""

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
from engine.hub.names import is_repo_id
from engine.recognition.loading import load_frozen, quieten_transformers
from engine.runtime.progress import Progress, ignore_progress
from engine.text.languages.registry import get_language, languages_with_rules, names_with_rules

WINDOW_S = 30.0
_SPARE_TOKENS = 12
_MAX_TOKENS = 440
_MIN_VOCABULARY = 50_000
_MULTILINGUAL_VOCABULARY = 51_865
# Half a letter, or a control token that an older tokenizer does not know to be one.
_NOT_TEXT = re.compile(r"\ufffd|<\|[\w.]+\|>")


@dataclass(frozen=True)
class Transcript:
    """What Whisper wrote, and how far to trust it."""

    text: str
    language: str
    log_probability: float  # Mean per token.
    finished: bool  # False when the output ran into its length cap.


class Whisper:
    def __init__(self, folder: Path) -> None:
        quieten_transformers()
        from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

        self.model = load_frozen(WhisperForConditionalGeneration, folder)
        self.extractor = WhisperFeatureExtractor.from_pretrained(folder)
        self.tokenizer = WhisperTokenizer.from_pretrained(folder)
        if len(self.tokenizer) < _MIN_VOCABULARY:  # Without its files, transformers makes an empty one.
            raise SwaraError(f"{folder} has no tokenizer. Add tokenizer.json, or vocab.json and merges.txt.")
        _complete_generation_config(self.model, self.tokenizer)
        self._suppressed = _take_suppressed(self.model)
        self._lock = threading.Lock()
        self._cached: tuple[bytes, torch.Tensor] | None = None

    @torch.no_grad()
    def transcribe(self, samples: Samples, language: str | None = None) -> Transcript:
        """Transcribe up to 30 s greedily. With no `language`, it is the one that `detect_language` gives."""
        duration_s = len(samples) / SAMPLE_RATE
        if duration_s > WINDOW_S:
            raise ValueError(f"Whisper hears at most {WINDOW_S:g} s at a time, and was given {duration_s:.1f} s.")
        if language and self._language_token(language) is None:
            raise SwaraError(f"This Whisper model does not know the language {language!r}.")
        with self._lock:
            encoded = self._encode(samples)
            language = language or self._language_of(encoded)
            return self._decode(encoded, language, duration_s)

    @torch.no_grad()
    def detect_language(self, samples: Samples) -> str:
        """Return the likeliest of the languages that Swara has reading rules for."""
        with self._lock:
            return self._language_of(self._encode(samples))

    def _language_token(self, code: str) -> int | None:
        """Return the token that stands for a language, or None if this model does not know it."""
        return getattr(self.model.generation_config, "lang_to_id", {}).get(f"<|{code}|>")

    def _encode(self, samples: Samples) -> torch.Tensor:
        """Run the encoder. The last result is cached, so that detecting and then transcribing encodes once."""
        key = samples.tobytes()
        if self._cached is None or self._cached[0] != key:
            resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
            features = self.extractor(resampled, sampling_rate=RECOGNITION_RATE, return_tensors="pt").input_features
            encoded = self.model.get_encoder()(features.to(self.model.device)).last_hidden_state
            self._cached = (key, encoded)
        return self._cached[1]

    def _language_of(self, encoded: torch.Tensor) -> str:
        """Choose a language by the first token. Each also gets the probability of those that Whisper takes it for."""
        start = torch.tensor([[self.model.generation_config.decoder_start_token_id]], device=encoded.device)
        logits = self.model(encoder_outputs=(encoded,), decoder_input_ids=start).logits[0, -1]
        scores = {}
        for language in languages_with_rules():
            if self._language_token(language.code) is None:
                continue
            tokens = [self._language_token(code) for code in (language.code, *language.recognition.mistaken_for)]
            known_tokens = [token for token in tokens if token is not None]
            scores[language.code] = float(logits[known_tokens].logsumexp(dim=0))
        if not scores:
            raise SwaraError(f"This Whisper model cannot detect {names_with_rules()}. Use a multilingual one.")
        return max(scores, key=lambda code: scores[code])

    def _decode(self, encoded: torch.Tensor, language: str, duration_s: float) -> Transcript:
        from transformers.modeling_outputs import BaseModelOutput

        max_tokens_per_s = get_language(language).recognition.max_tokens_per_s
        max_tokens = min(_MAX_TOKENS, _SPARE_TOKENS + round(duration_s * max_tokens_per_s))
        output = self.model.generate(
            encoder_outputs=BaseModelOutput(encoded),
            language=language,
            task="transcribe",
            num_beams=1,
            logits_processor=[lambda _, scores: scores.masked_fill(self._suppressed, -torch.inf)],
            max_new_tokens=max_tokens,
            return_dict_in_generate=True,
            output_scores=True,
            force_unique_generate_call=True,
        )
        tokens = output.sequences[0]
        log_probability = torch.stack([scores[0].log_softmax(0).max() for scores in output.scores]).mean()
        text = self.tokenizer.decode(tokens, skip_special_tokens=True)
        text = _NOT_TEXT.sub("", text).strip()
        finished = int(tokens[-1]) == self.tokenizer.eos_token_id
        return Transcript(text, language, float(log_probability), finished)


def _complete_generation_config(model: Any, tokenizer: Any) -> None:
    """Give an older fine-tune the tokens of the languages and tasks, which it was saved without."""
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    config = model.generation_config
    if getattr(config, "lang_to_id", None) or model.config.vocab_size < _MULTILINGUAL_VOCABULARY:
        return
    ids = tokenizer.get_vocab()
    language_tokens = [f"<|{code}|>" for code in LANGUAGES]
    config.lang_to_id = {token: ids[token] for token in language_tokens if token in ids}
    config.task_to_id = {task: ids[f"<|{task}|>"] for task in ("transcribe", "translate")}
    config.no_timestamps_token_id = ids["<|notimestamps|>"]
    config.is_multilingual = True


def _take_suppressed(model: Any) -> torch.Tensor:
    """Return a mask of the tokens that are never written, and take them from the config.

    Given them, transformers searches the whole vocabulary for them at every step.
    """
    config = model.generation_config
    tokens = torch.tensor(config.suppress_tokens or [], dtype=torch.long)
    config.suppress_tokens = None
    return torch.isin(torch.arange(model.config.vocab_size), tokens).to(model.device)


_load = functools.cache(Whisper)


def _is_model_folder(model: str) -> bool:
    return (Path(model) / "config.json").is_file()


def check_whisper_name(model: str) -> None:
    """Refuse a name that is not a size of Whisper, a model's folder or a Hub name."""
    if not (model in WHISPER or _is_model_folder(model) or is_repo_id(model)):
        raise SwaraError(f"{model!r} is not a Whisper model. Use {', '.join(WHISPER)}, a folder or a Hub name.")


def load_whisper(model: str = "base", progress: Progress = ignore_progress) -> Whisper:
    """Return `tiny`, `base`, `small`, the model in a folder, or one from the Hub by name. Each is loaded once."""
    check_whisper_name(model)
    if model in WHISPER:
        return _load(WHISPER[model].fetch(progress))
    if _is_model_folder(model):
        return _load(Path(model).resolve())
    return _load(other_whisper(model).fetch(progress))
