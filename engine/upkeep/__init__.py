"""Maintenance of the workspace: renaming, deleting, restoring, finding damage and garbage collection."""
