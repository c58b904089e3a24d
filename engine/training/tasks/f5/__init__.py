"""The `f5` task, which fine-tunes an F5-TTS checkpoint."""
