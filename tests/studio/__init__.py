"""A package, so that the studio and the browser stop when its tests end. Even idle, they take a fifth of a core."""
