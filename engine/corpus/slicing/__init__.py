"""Cutting long recordings into transcribed clips."""
