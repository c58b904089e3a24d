"""The `ctc` task, which trains a small speech recogniser."""
