"""The commands that list, rename, delete and restore what the workspace holds."""
