"""The commands that write speech."""
