"""The languages, a folder each, with the records that describe one, and their registry."""
