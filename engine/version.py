"""Swara's version. The wheel takes it from here."""

VERSION = "0.2.0"
