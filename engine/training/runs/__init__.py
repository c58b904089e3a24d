"""Runs on disk: planning one, its folder, its metrics and where its weights come from."""
