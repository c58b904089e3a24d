"""Measuring clips and flagging their faults."""
