"""The `swara-studio` program, as a process of its own."""

from typing import NoReturn

from engine.runtime.startup import run_and_exit


def run() -> NoReturn:
    """Serve, and end the process at once. Python's own exit would abort it while a thread is still inside torch."""
    run_and_exit(_serve)


def _serve() -> int:
    from studio.server.main import main

    return main()
