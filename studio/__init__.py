"""The page: widgets and HTTP only. What it does is in `engine`."""
