"""The kernel's source. These functions do no arithmetic when they run: they trace it as LLVM IR, which is compiled."""
