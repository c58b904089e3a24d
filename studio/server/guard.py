"""Protection from CSRF, DNS rebinding and clickjacking, and CORS for the speech API.

It keeps pages of other sites from using a studio through its owner's browser.
"""

import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_API = "/v1/"


def is_loopback(host: str) -> bool:
    """Tell whether a host's name or address can only mean this computer."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(eq=False)
class SameSiteOnly:
    """Middleware that answers 403 to a cross-site request (CSRF), by its Sec-Fetch-Site and Origin headers.

    `only_loopback_names` is for a studio with no login. A site could point its own name at 127.0.0.1 (DNS rebinding),
    and so pass for the studio's own page. The `hosts` are let in all the same, and pages of the `origins` may use the
    speech API.
    """

    app: ASGIApp
    only_loopback_names: bool
    may_be_framed: bool
    hosts: Collection[str] = ()
    origins: Collection[str] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start" and not self.may_be_framed:
                MutableHeaders(scope=message)["X-Frame-Options"] = "SAMEORIGIN"
            await send(message)

        reason = None if scope["type"] == "lifespan" else self._reason_to_refuse(scope)
        if reason:
            error = {"message": reason, "type": "invalid_request_error", "param": None, "code": "forbidden"}
            await JSONResponse({"error": error}, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send_unframed)

    def _reason_to_refuse(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        try:
            host_name = urlsplit("//" + headers.get("host", "")).hostname
            origin = urlsplit(headers.get("origin", "")).netloc
        except ValueError:
            return "The request's Host or Origin cannot be read."
        if self.only_loopback_names and not is_loopback(host_name or "") and host_name not in self.hosts:
            return "Open the studio as 127.0.0.1 or localhost. For another name, start it with --allow_host NAME."
        if scope["path"].startswith(_API) and headers.get("origin") in self.origins:
            return None
        if _is_from_another_site(scope, headers, origin):
            return "A page of another site may not use this studio. --allow_origin lets one use the speech API."
        return None


def with_api_cors(app: ASGIApp, origins: Collection[str]) -> ASGIApp:
    """Wrap the whole server, so that browsers let pages of these origins read the speech API's answers."""
    shared = CORSMiddleware(app, list(origins), ["GET", "POST"], ["*"], allow_private_network=True)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["type"] == "http" and scope["path"].startswith(_API)
        await (shared if is_api else app)(scope, receive, send)

    return route


def _is_from_another_site(scope: Scope, headers: Headers, origin: str) -> bool:
    """Tell whether the browser says so, or else the Origin does. Following a link to the page is allowed."""
    site = headers.get("sec-fetch-site")
    if site == "same-origin":
        return False
    is_link = scope.get("method") == "GET" and headers.get("sec-fetch-mode") == "navigate" and scope["path"] == "/"
    if site in ("cross-site", "same-site") and not is_link:
        return True
    return "origin" in headers and origin not in (headers.get("host"), headers.get("x-forwarded-host"))
