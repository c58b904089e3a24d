"""`POST /v1/audio/speech`, as OpenAI's clients expect it, and `GET /v1/audio/voices`."""

import asyncio
import base64
import hmac
import json
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from engine.audio.io.encode import FORMATS, stream_speech
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.runtime.device import return_freed_memory
from engine.speech.synthesis import plan_take
from engine.voices import library

MAX_INPUT_CHARS = 4096
MAX_CLIENTS = 6
_MAX_BODY_BYTES = 100_000
_MAX_ANSWER_S = 3600  # A client that stops reading gives up its place after this.


class Refusal(Exception):
    def __init__(self, message: str, param: str | None = None, status: int = 400, code: str | None = None) -> None:
        kind = {429: "rate_limit_error", 500: "server_error"}.get(status, "invalid_request_error")
        body = json.dumps({"error": {"message": message, "type": kind, "param": param, "code": code}})
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}.get(status)
        self.response = Response(body, status, headers, "application/json")


class SpeechApi:
    """One thread speaks for every client, a chunk of each in turn."""

    def __init__(self, auth: tuple[str, str] | None) -> None:
        self._auth, self._num_clients, self._speaker = auth, 0, ThreadPoolExecutor(1)

    def routes(self) -> list[Route]:
        return [Route("/v1/audio/speech", self, methods=["POST"]), Route("/v1/audio/voices", self._list_voices)]

    def _list_voices(self, request: Request) -> Response:
        try:
            self._check_key(request)
        except Refusal as refusal:
            return refusal.response
        voices = [{"id": entry.name, "name": entry.name, "origin": entry.origin} for entry in library.list_voices()]
        return JSONResponse({"object": "list", "data": voices})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_key(request := Request(scope, receive))
            text, voice, name, speed = _read_fields(await _read_json(request))
            if self._num_clients >= MAX_CLIENTS:
                raise Refusal("The studio is busy with other requests. Try again shortly.", None, 429, "busy")
            self._num_clients += 1
            try:
                async with asyncio.timeout(_MAX_ANSWER_S):
                    parts = _speak(text, voice, name, speed)
                    first = await self._next(parts)  # What can go wrong mostly does so here, while a status can be set.
                    await StreamingResponse(self._rest(first, parts), media_type=FORMATS[name].media_type)(
                        scope, receive, send
                    )
            finally:
                self._num_clients -= 1
                self._speaker.submit(return_freed_memory)
        except Refusal as refusal:
            await refusal.response(scope, receive, send)
        except ClientDisconnect:
            pass

    async def _next(self, parts: Iterator[bytes]) -> bytes | None:
        return await asyncio.get_running_loop().run_in_executor(self._speaker, next, parts, None)

    async def _rest(self, part: bytes | None, parts: Iterator[bytes]) -> AsyncIterator[bytes]:
        """A failure from here on drops the connection, so that no client takes a part for the whole."""
        try:
            while part is not None:
                yield part
                part = await self._next(parts)
        except Refusal as refusal:
            raise SwaraError(bytes(refusal.response.body).decode()) from None

    def _check_key(self, request: Request) -> None:
        """The key is the studio's password, with or without `USER:` before it."""
        if self._auth is None:
            return
        whole, password = ":".join(self._auth).encode(), self._auth[1].encode()
        given = request.headers.get("authorization", "").partition(" ")[2].strip().encode("latin-1")
        if not any(hmac.compare_digest(given, key) for key in (password, whole, base64.b64encode(whole))):
            raise Refusal("The API key is wrong. Use the password of --auth.", None, 401, "invalid_api_key")


async def _read_json(request: Request) -> dict[str, Any]:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _MAX_BODY_BYTES:
            raise Refusal(f"The request is over {_MAX_BODY_BYTES:,} bytes.", status=413)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Refusal("The body must be a JSON object.")
    return {name: value for name, value in fields.items() if value is not None}


def _read_fields(fields: dict[str, Any]) -> tuple[str, str, str, float]:
    text, voice = fields.get("input"), fields.get("voice")
    voice = voice.get("id") if isinstance(voice, dict) else voice
    name, speed = fields.get("response_format", "mp3"), fields.get("speed", 1.0)
    if not isinstance(text, str) or not text.strip():
        raise Refusal("input is empty. Give the text to speak.", "input")
    if len(text) > MAX_INPUT_CHARS:
        raise Refusal(f"input has {len(text):,} characters, and the limit is {MAX_INPUT_CHARS:,}.", "input")
    if not isinstance(voice, str):
        raise Refusal("voice must be a name from /v1/audio/voices.", "voice")
    if not isinstance(name, str) or name not in FORMATS:
        raise Refusal(f"response_format must be one of: {', '.join(FORMATS)}.", "response_format")
    if type(speed) not in (int, float) or not 0.25 <= speed <= 4:
        raise Refusal("speed must be a number from 0.25 to 4.", "speed")
    if fields.get("stream_format", "audio") != "audio":
        raise Refusal("stream_format must be audio.", "stream_format")
    return text, voice, name, speed


def _speak(text: str, voice_name: str, name: str, speed: float) -> Iterator[bytes]:
    """The model's own pace goes from 0.5 to 2. Beyond that, its audio is stretched."""
    param: str | None = "voice"
    try:
        voice, param, pace = library.load_voice(voice_name), "input", min(max(speed, 0.5), 2.0)
        take, param = plan_take(text, voice, None, Controls(pace), quick_start=True), None
        yield from stream_speech(name, (piece.samples for piece in replace(take, tempo=speed / pace).pieces()))
    except SwaraError as error:
        raise Refusal(str(error), param, 400 if param else 500) from None
