"""The tests. As a package, its `studio` folder cannot be mistaken for the studio itself."""
