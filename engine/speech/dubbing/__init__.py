"""Dubbing: subtitles spoken in their own slots, alone or over a video."""
