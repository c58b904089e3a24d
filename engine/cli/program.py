"""The `swara` program, as a process of its own."""

from typing import NoReturn

from engine.runtime.startup import run_and_exit, start_and_exit_quickly


def run() -> NoReturn:
    """Run the command on the command line, and end the process."""
    run_and_exit(_run_command)


def _run_command() -> int:
    start_and_exit_quickly()
    from engine.cli.main import main

    return main()
