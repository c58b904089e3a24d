"""Training on windows of long recordings, without slicing them."""
