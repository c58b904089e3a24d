"""Long work in detached processes, with its state on disk, so that it outlives whatever started it."""
