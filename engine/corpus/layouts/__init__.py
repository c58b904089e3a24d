"""The layouts that datasets come in, each read as a stream of rows. A user's files are only ever read."""
