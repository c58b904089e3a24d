"""Starts the studio."""

import sys

from studio.server import main

if __name__ == "__main__":
    sys.exit(main())
