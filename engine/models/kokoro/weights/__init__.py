"""Loading Kokoro's published weights."""
