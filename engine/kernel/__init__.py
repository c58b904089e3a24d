"""Fast arithmetic with frozen weights on a CPU. Its C code is built on first use, for the processor at hand."""
