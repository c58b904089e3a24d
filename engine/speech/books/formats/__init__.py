"""A reader for each format of book. Each gives a `Document`."""
