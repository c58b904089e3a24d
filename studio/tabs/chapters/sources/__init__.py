"""The ways into a chapter: a text, a book, subtitles, a table and an acted line."""
