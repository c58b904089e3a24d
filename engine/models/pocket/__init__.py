"""Kyutai's Pocket TTS, spoken by its maker's package."""
