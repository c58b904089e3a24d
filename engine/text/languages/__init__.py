"""The languages, a folder each, and their registry."""
