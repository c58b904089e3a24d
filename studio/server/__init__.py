"""The HTTP server: its flags, its guard and the speech API."""
