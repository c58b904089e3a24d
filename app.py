"""Starts the studio."""

import sys

from engine.runtime.platforms import why_unsupported

if __name__ == "__main__":
    reason = why_unsupported()
    if reason:
        sys.exit(reason)

    from studio.server.program import run

    run()
