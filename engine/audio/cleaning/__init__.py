"""Removing noise and music from speech."""
