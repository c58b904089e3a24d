"""The OpenAI-compatible speech API: `POST /v1/audio/speech`, its errors, its lists and its description."""

import asyncio
import base64
import dataclasses
import hmac
import json
import logging
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from engine.audio.io.encode import stream_speech
from engine.audio.io.formats import STREAM_FORMATS
from engine.audio.spec import Samples, to_samples
from engine.errors import SwaraError
from engine.jobs.scheduling import each_in_foreground
from engine.models.controls import Controls
from engine.models.registry import published_models
from engine.runtime.device import return_freed_memory
from engine.runtime.model_thread import each_on_model_thread
from engine.speech.synthesis import Take, plan_take
from engine.text.left_out import has_words
from engine.text.pronunciations import load_pronunciations
from engine.version import VERSION
from engine.voices import library
from engine.voices.serving import fetched_voices, voice_for_request
from studio.server.openapi import describe_api

_MAX_INPUT_CHARS = 4096
_MAX_BODY_BYTES = 100_000
_MIN_SPEED = 0.25
_MAX_SPEED = 4
_ERROR_TYPES = {429: "rate_limit_error", 500: "server_error"}
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}
_FIELD_ERRORS = {
    "input": "input is empty. Give the text to speak.",
    "voice": "voice must be a name from /v1/audio/voices.",
    "response_format": f"response_format must be one of: {', '.join(STREAM_FORMATS)}.",
    "speed": f"speed must be a number from {_MIN_SPEED} to {_MAX_SPEED}.",
    "stream_format": "stream_format must be audio or sse.",
}

_SILENCE_S = 0.2
_EVENT_BYTES = 24_000  # Some clients limit a line to 64 kB.
_MAX_CLIENTS = 6
_MAX_ANSWER_S = 3600  # A client that stops reading gives up its place after this.
_MIN_MODEL_SPEED = 0.5
_MAX_MODEL_SPEED = 2.0


class ApiError(Exception):
    """An error as OpenAI's clients read it. `param` names the field at fault."""

    def __init__(self, message: str, *, param: str | None = None, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.param = param
        self.status = status
        self.code = code

    def response(self) -> Response:
        error_type = _ERROR_TYPES.get(self.status, "invalid_request_error")
        error = {"message": str(self), "type": error_type, "param": self.param, "code": self.code}
        return Response(json.dumps({"error": error}), self.status, _ERROR_HEADERS.get(self.status), "application/json")


class SpeechRequest(BaseModel):
    """What a client asks for. OpenAI's other fields, such as `instructions`, are ignored."""

    model_config = ConfigDict(strict=True, frozen=True, extra="ignore")

    input: str = Field(description=f"The text, of up to {_MAX_INPUT_CHARS:,} characters.")
    voice: str = Field(description="A name from /v1/audio/voices, or one of OpenAI's.")
    model: Any = Field(default="swara", description="A name from /v1/models. Any other is ignored.")
    response_format: str = Field(default="mp3", pattern=f"^({'|'.join(STREAM_FORMATS)})$")
    speed: float = Field(default=1.0, ge=_MIN_SPEED, le=_MAX_SPEED)
    stream_format: Literal["audio", "sse"] = "audio"

    @field_validator("input")
    @classmethod
    def _check_length(cls, text: str) -> str:
        if not text.strip():
            raise ValueError(_FIELD_ERRORS["input"])
        if len(text) > _MAX_INPUT_CHARS:
            raise ValueError(f"input has {len(text):,} characters, and the limit is {_MAX_INPUT_CHARS:,}.")
        return text

    @field_validator("voice", mode="before")
    @classmethod
    def _take_id(cls, voice: Any) -> Any:
        """Accept `{"id": NAME}` for a name, which is how OpenAI's clients give a custom voice."""
        return voice.get("id") if isinstance(voice, dict) else voice


async def _read_speech_request(request: Request) -> SpeechRequest:
    """Read and check a request's body, and stop reading once it is too long."""
    body = b""
    async for part in request.stream():
        body += part
        if len(body) > _MAX_BODY_BYTES:
            raise ApiError(f"The request is over {_MAX_BODY_BYTES:,} bytes.", status=413)
    return parse_speech_request(body)


def parse_speech_request(body: bytes) -> SpeechRequest:
    """Return what a body asks for, or refuse its first wrong field. A field that is null counts as left out."""
    try:
        fields = json.loads(body)  # Unlike pydantic's parser, it reads UTF-16 and a byte order mark.
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ApiError("The body must be a JSON object.")
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return SpeechRequest.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        param = str(first["loc"][0])
        is_from_our_validator = first["type"] == "value_error"
        message = str(first["ctx"]["error"]) if is_from_our_validator else _FIELD_ERRORS[param]
        raise ApiError(message, param=param) from None


class SpeechApi:
    """The routes. One thread speaks for every client, a chunk of each in turn."""

    def __init__(self, auth: tuple[str, str] | None) -> None:
        self._auth = auth
        self._num_clients = 0
        self._speaking_thread = ThreadPoolExecutor(1)

    def routes(self) -> list[Route]:
        return [
            Route("/v1/audio/speech", self, methods=["POST"]),
            Route("/v1/audio/voices", self._list_voices),
            Route("/v1/audio/models", self._list_models),
            Route("/v1/models", self._list_models),
            Route("/health", lambda _: JSONResponse({"status": "ok", "version": VERSION})),
            Route("/openapi.json", lambda _: JSONResponse(describe_api(SpeechRequest.model_json_schema()))),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request for speech. As an ASGI app, it holds the client's place until the last byte is sent."""
        request = Request(scope, receive)
        try:
            self._check_key(request)
            speech_request = await _read_speech_request(request)
            await self._send_speech(speech_request, scope, receive, send)
        except ApiError as error:
            await error.response()(scope, receive, send)
        except ClientDisconnect:
            pass

    def _list_voices(self, request: Request) -> Response:
        try:
            self._check_key(request)
        except ApiError as error:
            return error.response()
        voices = [{"id": entry.name, "name": entry.name, "origin": entry.origin} for entry in library.list_voices()]
        voices += [{"id": repo, "name": repo, "origin": "published"} for repo in fetched_voices()]
        return JSONResponse({"object": "list", "data": voices, "voices": voices})  # Open WebUI reads `voices`.

    def _list_models(self, request: Request) -> Response:
        """List `swara`, with which each voice uses its own model. A client with the key also sees the fetched ones."""
        names = {"swara": "Swara"}
        with suppress(ApiError):
            self._check_key(request)
            names |= {repo: repo for repo in published_models()}
        about = {"object": "model", "created": 0, "owned_by": "swara"}
        models = [{"id": key, "name": name, **about} for key, name in names.items()]
        return JSONResponse({"object": "list", "data": models, "models": models})

    async def _send_speech(self, request: SpeechRequest, scope: Scope, receive: Receive, send: Send) -> None:
        if self._num_clients >= _MAX_CLIENTS:
            raise ApiError("The studio is busy with other requests. Try again shortly.", status=429, code="busy")
        self._num_clients += 1
        try:
            async with asyncio.timeout(_MAX_ANSWER_S):
                parts = each_in_foreground(each_on_model_thread(_encoded_speech(request)))
                # What can go wrong mostly does so in the first part, while a status can still be set.
                first_part = await self._next_part(parts)
                body = self._stream(first_part, parts)
                if request.stream_format == "sse":
                    response = StreamingResponse(_as_events(body), media_type="text/event-stream")
                else:
                    response = StreamingResponse(body, media_type=STREAM_FORMATS[request.response_format].media_type)
                await response(scope, receive, send)
        finally:
            self._num_clients -= 1
            self._speaking_thread.submit(return_freed_memory)

    async def _next_part(self, parts: Iterator[bytes]) -> bytes | None:
        return await asyncio.get_running_loop().run_in_executor(self._speaking_thread, next, parts, None)

    async def _stream(self, first_part: bytes | None, parts: Iterator[bytes]) -> AsyncIterator[bytes]:
        """Yield every part. A failure now drops the connection, so that no client takes a part for the whole."""
        part = first_part
        try:
            while part is not None:
                yield part
                part = await self._next_part(parts)
        except ApiError as error:
            raise SwaraError(str(error)) from None

    def _check_key(self, request: Request) -> None:
        """Refuse a request whose key is not the studio's password, with or without `USER:` before it."""
        if self._auth is None:
            return
        user, password = self._auth
        login = f"{user}:{password}".encode()
        accepted_keys = (password.encode(), login, base64.b64encode(login))
        _, _, credentials = request.headers.get("authorization", "").partition(" ")
        given_key = credentials.strip().encode("latin-1")
        if not any(hmac.compare_digest(given_key, key) for key in accepted_keys):
            raise ApiError("The API key is wrong. Use the password of --auth.", status=401, code="invalid_api_key")


async def _as_events(parts: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Yield the audio as OpenAI's server-sent events. Swara counts no tokens, so the usage is zero."""
    async for part in parts:
        for start in range(0, len(part), _EVENT_BYTES):
            audio = base64.b64encode(part[start : start + _EVENT_BYTES]).decode()
            yield f"data: {json.dumps({'type': 'speech.audio.delta', 'audio': audio})}\n\n"
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    yield f"data: {json.dumps({'type': 'speech.audio.done', 'usage': usage})}\n\n"


def _encoded_speech(request: SpeechRequest) -> Iterator[bytes]:
    """Yield the answer's bytes as they are spoken. Nothing runs, and no model loads, until the first is asked for."""
    take = _plan(request)
    pieces = _samples_of(take) if take else [np.zeros(to_samples(_SILENCE_S), np.float32)]
    try:
        yield from stream_speech(request.response_format, pieces)
    except SwaraError as error:
        raise ApiError(str(error), status=500) from None


def _samples_of(take: Take) -> Iterator[Samples]:
    """Yield each piece's audio. The answer has no room for a doubt about one, so that goes to the studio's log."""
    for piece in take.pieces():
        for warning in piece.warnings:
            logging.getLogger(__name__).warning(warning)
        yield piece.samples


def _plan(request: SpeechRequest) -> Take | None:
    """Check the voice and the text. Return None for a text with no words, such as "..." or an emoji.

    A speed beyond the model's own range is reached by stretching its audio.
    """
    try:
        load_pronunciations()
    except SwaraError as error:  # No request could avoid it.
        raise ApiError(str(error), status=500, code="damaged_file") from None
    try:
        voice = voice_for_request(request.voice, str(request.model))
    except SwaraError as error:
        raise ApiError(str(error), param="voice") from None
    model_speed = min(max(request.speed, _MIN_MODEL_SPEED), _MAX_MODEL_SPEED)
    try:
        take = plan_take(request.input, voice, None, Controls(speed=model_speed), quick_start=True)
    except SwaraError as error:
        if not has_words(request.input):  # Clients cut a reply into pieces, and fail all of it if one is refused.
            return None
        raise ApiError(str(error), param="input") from None
    return dataclasses.replace(take, tempo=take.tempo * request.speed / model_speed)
