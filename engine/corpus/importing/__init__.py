"""Bringing a dataset in: from a folder, an archive or the Hub, into its index."""
