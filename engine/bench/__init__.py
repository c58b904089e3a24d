"""The measurements of `swara bench`."""
