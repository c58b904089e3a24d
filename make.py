"""Sets up .venv and runs a task in it: `python make.py run`, or on Windows `py make.py run`."""

import sys

from engine.runtime.platforms import why_unsupported

if __name__ == "__main__":
    reason = why_unsupported()
    if reason:
        sys.exit(reason)

    from scripts.tasks import main

    sys.exit(main())
