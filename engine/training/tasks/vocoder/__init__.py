"""The `vocoder` task, which trains the neural vocoder."""
