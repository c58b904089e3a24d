"""Kills Swara's commands at random moments, and checks what they leave."""
