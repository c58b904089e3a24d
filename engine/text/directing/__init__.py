"""The marks with which a user directs speech: pauses, emphasis, phonemes, speed and pitch."""
