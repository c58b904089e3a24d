"""The time by which things expire. A clock that is wrong for a while must not erase anything."""

import json
import time
from contextlib import suppress

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.workspace import workspace_root

_MAX_STEP_S = 24 * 3600  # A longer step since the last command may be the clock's mistake.
_CONFIRMED_AFTER_S = 3600
_STORED_EVERY_S = 600


def trusted_time() -> float:
    """Return the time. After a leap forwards, return the time before it, until a later call finds that it has held."""
    now = time.time()
    path = workspace_root() / "clock.json"
    if not path.parent.exists():
        return now
    try:
        trusted, leap = stored = [float(value) for value in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError):
        stored = [0.0, 0.0]
        trusted, leap = path.parent.stat().st_mtime, 0.0
    if leap and now - leap > _CONFIRMED_AFTER_S:
        trusted, leap = leap, 0.0
    if now - trusted <= _MAX_STEP_S:
        trusted, leap = now, 0.0
    elif not 0 < leap <= now:
        leap = now
    if abs(trusted - stored[0]) > _STORED_EVERY_S or leap != stored[1]:
        with suppress(SwaraError):
            write_bytes(path, json.dumps([trusted, leap]).encode())
    return trusted
