"""Reads the studio's flags and serves the page."""

import contextlib
import ipaddress
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence

from engine.cli.console import Parser, use_utf8
from engine.errors import SwaraError

MAX_UPLOAD = "4gb"
_MAX_QUEUED = 64
_FILE_LIFE_S = 24 * 3600


def main(argv: Sequence[str] | None = None) -> int:
    use_utf8()
    parser = Parser(prog="swara-studio", description="Start the Swara studio.")
    parser.add_argument("--host", default="127.0.0.1", help="any other than loopback needs --auth")
    parser.add_argument("--port", type=int, help="(default: the first free port from 7860)")
    parser.add_argument("--auth", metavar="USER:PASSWORD", help="ask visitors to log in")
    arguments = parser.parse_args(argv)
    user, _, password = (arguments.auth or "").partition(":")
    if arguments.auth is not None and not (user and password):
        parser.error("--auth takes USER:PASSWORD, and neither may be empty.")
    if arguments.auth is None and not _is_loopback(arguments.host):
        parser.error(f"On {arguments.host}, other computers could use your voices and files. Add --auth USER:PASSWORD.")
    if arguments.port is not None and not 1 <= arguments.port <= 65535:
        parser.error(f"--port is {arguments.port}. It must be from 1 to 65535.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Uploads are people's voices, so they live in a private folder that goes when the studio stops.
    with tempfile.TemporaryDirectory(prefix="swara-", ignore_cleanup_errors=True) as scratch:
        os.environ.update(GRADIO_TEMP_DIR=scratch, GRADIO_ANALYTICS_ENABLED="False")
        try:
            _serve(arguments.host, arguments.port, (user, password) if user else None)
        except OSError as error:
            where = f"{arguments.host}, port {arguments.port or '7860 and up'}"
            print(f"swara-studio: cannot listen on {where}. Choose another --port. ({error})", file=sys.stderr)
            return 2
    return 0


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _serve(host: str, port: int | None, auth: tuple[str, str] | None) -> None:
    from studio.look import head, stylesheet, theme
    from studio.page import build_page

    page = build_page(_FILE_LIFE_S).queue(api_open=False, max_size=_MAX_QUEUED)
    _, url, _ = page.launch(
        server_name=host,
        server_port=port,
        auth=auth,
        theme=theme(),
        css=stylesheet(),
        head=head(),
        max_file_size=MAX_UPLOAD,
        footer_links=[],
        enable_monitoring=False,
        run_history=False,
        ssr_mode=False,
        quiet=True,
        prevent_thread_lock=True,
    )
    print(f"Swara is at {url} (Ctrl+C stops it)", flush=True)
    threading.Thread(target=_warm_up, daemon=True).start()
    page.block_thread()


def _warm_up() -> None:
    """Load the model if it is on this computer. A first download waits for the page, which can show its progress."""
    from engine.models.controls import Controls
    from engine.models.kokoro.styles import download_stock_voices, stock_files
    from engine.speech.synthesis import plan_take
    from engine.storage.catalogue import KOKORO

    if KOKORO.find():
        with contextlib.suppress(SwaraError):  # The page reports it when the model is needed.
            next(plan_take("Hi.", None, None, Controls()).pieces())  # The first speech builds the kernel.
    if not stock_files():
        download_stock_voices()
