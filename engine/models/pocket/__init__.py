"""Kyutai's Pocket TTS, spoken by its maker's package."""

NAME = "pocket"
LANGUAGES: tuple[str, ...] = ("en",)
RELEASE = "english_2026-10"  # The package's config for the weights.
