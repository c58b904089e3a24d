"""Neural audio codecs, and tokenising a corpus into their discrete codes."""
