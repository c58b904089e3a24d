"""The generator's residual blocks in C, built on first use for the processor at hand."""
