"""The body of `POST /v1/audio/speech`, and the errors that the speech API answers with."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from starlette.requests import Request
from starlette.responses import Response

from engine.audio.io.formats import STREAM_FORMATS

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
    "stream_format": "stream_format must be audio.",
}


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
    """What a client asks for. OpenAI's other fields, such as `model` and `instructions`, are ignored."""

    model_config = ConfigDict(strict=True, frozen=True, extra="ignore")

    input: str
    voice: str
    response_format: str = "mp3"
    speed: float = Field(default=1.0, ge=_MIN_SPEED, le=_MAX_SPEED)
    stream_format: Literal["audio"] = "audio"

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

    @field_validator("response_format")
    @classmethod
    def _check_format(cls, name: str) -> str:
        if name not in STREAM_FORMATS:
            raise ValueError(_FIELD_ERRORS["response_format"])
        return name


async def read_speech_request(request: Request) -> SpeechRequest:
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
