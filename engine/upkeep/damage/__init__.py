"""Finds what is damaged in the workspace, for the tabs and the commands that list it.

There is a module for each kind of thing, so that a command loads only what it lists. The checks are quick enough for
every listing: the checksums of checkpoints and takes wait until those are used.
"""
