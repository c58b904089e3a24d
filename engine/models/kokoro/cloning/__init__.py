"""Fitting Kokoro to a recording of a speaker."""
