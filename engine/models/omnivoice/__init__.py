"""k2-fsa's OmniVoice, spoken by its maker's package."""

NAME = "omnivoice"
LANGUAGES: tuple[str, ...] = ("en", "hi", "ko")
CODEC_WEIGHTS = "audio_tokenizer/model.safetensors"
