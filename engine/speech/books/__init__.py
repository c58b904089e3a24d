"""Books: their chapters, their names and their dialogue, and the audiobook that they become."""
