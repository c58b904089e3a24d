"""The Chapters tab."""
