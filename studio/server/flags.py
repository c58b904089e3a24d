"""The studio's flags."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any

from studio.server.guard import is_loopback

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_NAME = r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?"
_DEFAULT_USER = "swara"
_USUAL_PORTS = {"http": "80", "https": "443"}


def read_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the flags, with `auth` as a user and a password. Exit with the cause if they are wrong or unsafe."""
    is_space = bool(os.environ.get("SPACE_ID")) or os.environ.get("SYSTEM") == "spaces"
    parser = argparse.ArgumentParser(prog="swara-studio", description="Start the Swara studio.", allow_abbrev=False)
    about = "any other than loopback needs --auth or --demo"
    parser.add_argument("--host", default="0.0.0.0" if is_space else "127.0.0.1", help=about)
    parser.add_argument("--port", type=int, help="(default: the first free port from 7860)")
    about = "ask visitors to log in. The password is the API's key, and may be in $SWARA_PASSWORD instead"
    parser.add_argument("--auth", metavar="USER[:PASSWORD]", help=about)
    parser.add_argument("--share", action="store_true", help="get a public HTTPS link from Gradio; it needs a log-in")
    parser.add_argument("--api_only", "--api-only", action="store_true", help="serve the speech API, and no page")
    parser.add_argument("--demo", action="store_true", default=is_space, help="visitors only clone, speak and compare")
    parser.add_argument("--checkpoint", metavar="FOLDER_OR_HUB_NAME", help="the model that the demo serves")
    parser.add_argument("--voice", metavar="NAME_FILE_OR_HUB_NAME", help="a voice that the demo offers", **_REPEATED)
    about = "answer to this name too, such as host.docker.internal"
    parser.add_argument("--allow_host", "--allow-host", type=_host, metavar="NAME", help=about, **_REPEATED)
    about = "let pages of this site use the speech API, such as http://localhost:3000"
    parser.add_argument("--allow_origin", "--allow-origin", type=_origin, metavar="URL", help=about, **_REPEATED)
    arguments = parser.parse_args(argv)
    if arguments.api_only and (arguments.demo or arguments.share):
        parser.error("--api_only has no page, so it cannot go with --demo or --share, or run as a Space.")
    if (arguments.checkpoint or arguments.voice) and not arguments.demo:
        parser.error("--checkpoint and --voice say what the demo serves. Add --demo.")
    stored_password = os.environ.pop("SWARA_PASSWORD", "")  # No worker inherits it.
    if arguments.auth is not None or stored_password:
        user, _, password = (_DEFAULT_USER if arguments.auth is None else arguments.auth).partition(":")
        if not user or not (password or stored_password):
            parser.error("--auth takes USER:PASSWORD, or USER with the password in SWARA_PASSWORD.")
        arguments.auth = (user, password or stored_password)
    elif arguments.share:
        parser.error("Anyone could open the link. Add --auth USER:PASSWORD, or set SWARA_PASSWORD.")
    elif not arguments.demo and not is_loopback(arguments.host):
        parser.error(f"On {arguments.host}, other computers could use your voices and files. Add --auth USER:PASSWORD.")
    if arguments.port is not None and not 1 <= arguments.port <= 65535:
        parser.error(f"--port is {arguments.port}. It must be from 1 to 65535.")
    return arguments


def _host(given: str) -> str:
    """Return a host's name as the guard compares it: in lower case, without a port."""
    match = re.fullmatch(_NAME, given.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{given!r} is not one host's name, such as host.docker.internal.")
    return match["name"].strip("[]")


def _origin(given: str) -> str:
    """Return an origin as browsers send it."""
    match = re.fullmatch(f"(?P<scheme>[a-z][a-z0-9+.-]*)://{_NAME}/?", given.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{given!r} is not one site's origin, such as http://localhost:3000.")
    port = "" if match["port"] in (None, _USUAL_PORTS.get(match["scheme"])) else f":{match['port']}"
    return f"{match['scheme']}://{match['name']}{port}"
