"""Keeps pages of other sites from using a studio through its owner's browser."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SameSiteOnly:
    def __init__(self, app: ASGIApp, only_loopback_names: bool, may_be_framed: bool) -> None:
        """With no login, a site could point its own name at 127.0.0.1, and so pass for the studio's own page."""
        self.app, self.only_loopback_names, self.may_be_framed = app, only_loopback_names, may_be_framed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def unframed(message: Message) -> None:
            if message["type"] == "http.response.start" and not self.may_be_framed:
                MutableHeaders(scope=message)["X-Frame-Options"] = "SAMEORIGIN"
            await send(message)

        if scope["type"] != "lifespan" and (cause := self._objection(scope)):
            error = {"message": cause, "type": "invalid_request_error", "param": None, "code": "forbidden"}
            await JSONResponse({"error": error}, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, unframed)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        try:
            name, origin = urlsplit(f"//{headers.get('host', '')}").hostname, urlsplit(headers.get("origin", "")).netloc
        except ValueError:
            return "The request's Host or Origin cannot be read."
        if self.only_loopback_names and not is_loopback(name or ""):
            return "Open the studio as 127.0.0.1 or localhost. To reach it under another name, start it with --auth."
        site = headers.get("sec-fetch-site")
        is_link = scope.get("method") == "GET" and headers.get("sec-fetch-mode") == "navigate" and scope["path"] == "/"
        is_foreign = "origin" in headers and origin not in (headers.get("host"), headers.get("x-forwarded-host"))
        if (site in ("cross-site", "same-site") and not is_link) or (is_foreign and site != "same-origin"):
            return "A page of another site may not use this studio."
        return None
