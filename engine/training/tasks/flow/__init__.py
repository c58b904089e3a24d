"""The `flow` task, which trains a zero-shot model on a corpus."""
