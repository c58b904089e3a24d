"""What the layouts share to read a list of clips: its lines, its columns, its audio paths and its rows."""
