"""Looking after the workspace: renaming, restoring, what depends on what, damage and leftovers."""
