"""One training loop, the tasks that it serves, and the runs that it leaves on disk."""
