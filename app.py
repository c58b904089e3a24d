"""Starts the studio."""

import sys

from engine.platforms import why_unsupported

if __name__ == "__main__":
    reason = why_unsupported()
    if reason:
        sys.exit(reason)

    from studio.server import main

    sys.exit(main())
