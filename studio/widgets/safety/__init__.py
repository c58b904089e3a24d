"""Widgets that keep a page from losing work, or from acting on the wrong thing."""
