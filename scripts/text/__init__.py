"""Makes the small models in `assets/` that read text."""
