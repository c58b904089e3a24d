"""Sending a voice or a checkpoint to the Hub, with a card."""
