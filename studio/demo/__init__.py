"""The public demo, which keeps nothing of a visitor's."""
