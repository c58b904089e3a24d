"""Swara's own model: a prosody predictor and a transformer trained by flow matching, cloning from a reference."""

NAME = "flow"
