"""A dataset's SQLite index, the copy of its edits, and its recovery."""
