"""From clips to a saved voice: preparing the reference, cloning, and the library."""
