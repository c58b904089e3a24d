"""The workspace, and safe ways to keep things in it: atomic writes, journals, SQLite, checksums and the bin."""
