"""The pretrained models that Swara uses. Its own choices are pinned to a revision."""

from engine.hub.downloads import HubModel

KOKORO = HubModel(
    "onnx-community/Kokoro-82M-v1.0-ONNX",
    "1939ad2a8e416c0acfeecc08a694d14ef25f2231",
    ("tokenizer.json", "onnx/model.onnx"),
)

WAV2VEC2 = HubModel(
    "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156", ("config.json", "model.safetensors")
)

VOCOS = HubModel(
    "charactr/vocos-mel-24khz", "0feb3fdd929bcd6649e0e7c5a688cf7dd012ef21", ("config.yaml", "pytorch_model.bin")
)

_WHISPER_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "normalizer.json",
    "model.safetensors",
)
WHISPER = {
    "tiny": HubModel("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", _WHISPER_FILES),
    "base": HubModel("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", _WHISPER_FILES),
    "small": HubModel("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", _WHISPER_FILES),
}

_OLDER_WEIGHTS = {"model.safetensors": ("pytorch_model.bin",)}
_SPEAKER_MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
SPEAKER_JUDGE = HubModel(
    "microsoft/wavlm-base-plus-sv",
    "feb593a6c23c1cc3d9510425c29b0a14d2b07b1e",
    ("config.json", "preprocessor_config.json", "pytorch_model.bin"),
    {"pytorch_model.bin": ("model.safetensors",)},
)
CAMPPLUS = HubModel("funasr/campplus", "e4b6ede7ce16997aff4ae69fbca1f0175e2afede", ("campplus_cn_common.bin",))


def other_whisper(repo: str) -> HubModel:
    """Return a Whisper that the user named. Many were saved by an older transformers, in its files."""
    substitutes = {
        **_OLDER_WEIGHTS,
        "tokenizer.json": ("vocab.json", "merges.txt", "added_tokens.json"),
        "generation_config.json": (),
        "normalizer.json": (),
    }
    return HubModel(repo, "main", _WHISPER_FILES, substitutes)


def speaker_model(repo: str) -> HubModel:
    """Return one of Swara's speaker models, or another that the user named."""
    known = (model for model in (SPEAKER_JUDGE, CAMPPLUS) if model.repo == repo)
    return next(known, HubModel(repo, "main", _SPEAKER_MODEL_FILES, _OLDER_WEIGHTS))
