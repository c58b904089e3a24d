"""The tabs, a module or a folder each."""
