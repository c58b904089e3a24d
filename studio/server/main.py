"""Serves the studio, the demo or the speech API alone."""

import argparse
import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.middleware import Middleware

from engine.errors import SwaraError
from engine.runtime.model_thread import on_model_thread
from engine.runtime.startup import set_up_console, start_and_exit_quickly
from engine.storage.files import sweep_leftovers, temporary_folder
from engine.storage.workspace import workspace_root
from engine.upkeep.sweeping import page_folder, sweep_for_ever
from studio import visitors
from studio.server.flags import read_flags
from studio.server.guard import SameSiteOnly, with_api_cors

if TYPE_CHECKING:
    from engine.voices.serving import Served

_PORTS = range(7860, 7960)
_MAX_UPLOAD = "4gb"
_MAX_QUEUED = 64
_MAX_QUEUED_IN_DEMO = 24
_MAX_VISITORS = 200
# Even with analytics off, Gradio would sum up its last 10,000 events in pandas after each one.
_NO_ANALYTICS = {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(2**62)}


def main(argv: Sequence[str] | None = None) -> int:
    """Serve the studio until it is stopped, and return the exit status."""
    set_up_console()
    start_and_exit_quickly()
    arguments = read_flags(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with temporary_folder() as temporary:
        folder = _make_page_folder(page_folder("demo" if arguments.demo else "studio"), temporary / "page")
        os.environ.update(_NO_ANALYTICS, GRADIO_TEMP_DIR=str(folder / "files"))
        try:
            if arguments.api_only:
                _serve_api(arguments)
            else:
                _serve_page(arguments, _set_up_demo(arguments, temporary / "empty") if arguments.demo else None)
        except SwaraError as error:
            print(f"swara-studio: {error}", file=sys.stderr)
            return 2
        except OSError as error:
            where = f"{arguments.host}, port {arguments.port or '7860 and up'}"
            print(f"swara-studio: cannot listen on {where}. Choose another --port. ({error})", file=sys.stderr)
            return 2
    return 0


def _make_page_folder(wanted: Path, spare: Path) -> Path:
    """Make the folder of the page's files, or `spare` if the cache cannot be written.

    They outlive the studio, so that an open page can go on. Uploads are people's voices, so only this user reads them.
    """
    try:
        wanted.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        wanted = spare
    for name in ("files", "private"):
        (wanted / name).mkdir(parents=True, exist_ok=True)
    return wanted


def _set_up_demo(arguments: argparse.Namespace, empty_home: Path) -> "Served":
    """Open what the demo serves. From then on it sees the owner's pretrained models, and no workspace or token."""
    from huggingface_hub import constants

    from engine.voices.serving import open_served
    from studio import zero_gpu

    if zero_gpu.is_zero_gpu():
        zero_gpu.set_up()
    sweep_leftovers()
    served = open_served(arguments.checkpoint, arguments.voice)
    os.environ.setdefault("SWARA_MODELS", str(workspace_root() / "models"))
    os.environ.update(SWARA_HOME=str(empty_home), HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    constants.HF_HUB_DISABLE_IMPLICIT_TOKEN = True  # The client has read the environment already.
    return served


def _guard(arguments: argparse.Namespace) -> Middleware:
    return Middleware(
        SameSiteOnly,
        only_loopback_names=not (arguments.auth or arguments.demo),
        may_be_framed=arguments.demo,
        hosts=arguments.allow_host,
        origins=arguments.allow_origin,
    )


def _serve_api(arguments: argparse.Namespace) -> None:
    """Serve the speech API without importing Gradio."""
    import uvicorn
    from starlette.applications import Starlette

    from studio.server.speech_api import SpeechApi

    app = Starlette(routes=SpeechApi(arguments.auth).routes(), middleware=[_guard(arguments)])
    config = uvicorn.Config(
        with_api_cors(app, arguments.allow_origin), log_level="warning", timeout_graceful_shutdown=5
    )
    with _listen(arguments.host.strip("[]"), [arguments.port] if arguments.port else _PORTS) as listener:
        host, port = listener.getsockname()[:2]
        print(f"Swara is at http://{f'[{host}]' if ':' in host else host}:{port}/ (Ctrl+C stops it)", flush=True)
        threading.Thread(target=sweep_for_ever, daemon=True).start()
        threading.Thread(target=_warm_up, args=[None], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, ports: Sequence[int]) -> socket.socket:
    """Listen on the first of the ports that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports[:-1]:
        with contextlib.suppress(OSError):
            return socket.create_server((host, port), family=family)
    return socket.create_server((host, ports[-1]), family=family)


def _serve_page(arguments: argparse.Namespace, served: "Served | None") -> None:
    """Serve the demo if `served` is given, or else the studio. Gradio reads the environment as it is imported."""
    from studio.demo import build_demo, sweep_demo_for_ever
    from studio.page import build_page, head, stylesheet, theme
    from studio.server.speech_api import SpeechApi
    from studio.widgets.markup import masthead

    auth = arguments.auth
    is_demo = arguments.demo
    guard = _guard(arguments)
    options: dict[str, Any]
    if is_demo:
        page = build_demo(served).queue(api_open=False, max_size=_MAX_QUEUED_IN_DEMO)
        options = {"max_file_size": visitors.MAX_UPLOAD_BYTES, "state_session_capacity": _MAX_VISITORS}
        options["app_kwargs"] = {"middleware": [guard, Middleware(visitors.PrivateFiles)]}
    else:
        page = build_page(has_login=auth is not None).queue(api_open=False, max_size=_MAX_QUEUED)
        options = {"max_file_size": _MAX_UPLOAD}
        options["app_kwargs"] = {"middleware": [guard], "routes": SpeechApi(auth).routes()}
    threading.Thread(target=sweep_demo_for_ever if is_demo else sweep_for_ever, daemon=True).start()
    app, url, share_url = page.launch(
        server_name=arguments.host,
        server_port=arguments.port,
        share=arguments.share,  # Left to itself, Gradio shares from any hosted notebook.
        auth=auth,
        auth_message=masthead(),
        theme=theme(),
        css=stylesheet(),
        head=head(is_demo),
        footer_links=[],
        enable_monitoring=False,
        run_history=False,
        ssr_mode=False,
        quiet=True,
        prevent_thread_lock=True,
        **options,
    )
    if arguments.allow_origin and app.middleware_stack:  # Gradio's own CORS lies outside any middleware of ours.
        app.middleware_stack = with_api_cors(app.middleware_stack, arguments.allow_origin)
    print(f"Swara is at {url} (Ctrl+C stops it)", flush=True)
    if arguments.share:
        failure = "Gradio could not make a link. Check the connection, or use an SSH tunnel."
        print(f"The link is {share_url} (log in as {auth[0]})" if share_url else failure, flush=True)
    threading.Thread(target=_warm_up, args=[served], daemon=True).start()

    def stop(*_: object) -> None:
        app.stop_event.set()  # It ends the heartbeats of open pages, which Gradio would wait 5 s for.
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    page.block_thread()


def _warm_up(served: "Served | None") -> None:
    """Load the demo's model, or the default if it is here. A first download waits for the page, to show progress."""
    from engine.models.controls import Controls
    from engine.models.registry import load_model, model_named
    from engine.runtime.device import choose_device
    from engine.speech.synthesis import plan_take
    from engine.voices.library import download_voices

    with contextlib.suppress(SwaraError):
        on_model_thread(choose_device)  # It tries the GPU once, and remembers.
    weights = model_named(None).weights
    if served and served.cloner.trained:
        with contextlib.suppress(SwaraError):
            on_model_thread(load_model, served.cloner.trained.base)
    elif served or weights is None or weights.find():
        with contextlib.suppress(SwaraError):  # The page reports it when the model is needed.
            take = on_model_thread(plan_take, "Hi.", None, None, Controls())
            on_model_thread(next, take.pieces())  # A model's first speech is slow: it may compile a kernel.
    if not served:
        download_voices()
