"""Reads the files that datasets come in: archives, labels, and the lines, columns and rows of a list of clips."""
