"""Sending voices and checkpoints to the Hugging Face Hub: as a model repository with a card, or as a Space."""
