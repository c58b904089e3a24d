"""Evaluation: objective metrics and blind listening tests. Nothing that makes a voice may import them."""
