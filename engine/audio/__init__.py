"""Decoding, measuring and finishing audio. Samples are mono float32 at 24 kHz unless a rate is given."""
