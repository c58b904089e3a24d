"""The OpenAPI description of the speech API."""

from typing import Any

from engine.audio.io.formats import STREAM_FORMATS
from engine.version import VERSION

_TEXT = {"type": "string"}
_REFUSALS = {
    "400": "A field is wrong, and `param` names it",
    "401": "The key is wrong",
    "413": "The request is too long",
    "429": "The server is busy",
    "500": "A stored file or the model has failed",
}


def describe_api(request_schema: dict[str, Any]) -> dict[str, Any]:
    """Return the description, given the JSON schema of a request for speech."""
    optional = {"type": ["string", "null"]}
    error = _record(error=_record(message=_TEXT, type=_TEXT, param=optional, code=optional))
    refusals = {status: _answer(about, error) for status, about in _REFUSALS.items()}
    listing = _record(object=_TEXT, data={"type": "array", "items": _record(id=_TEXT, name=_TEXT)})
    media_types = [*(chosen.media_type for chosen in STREAM_FORMATS.values()), "text/event-stream"]
    about = "The audio, or with `sse` the events `speech.audio.delta` and `speech.audio.done`"
    speech = {
        "summary": "Speak a text",
        "requestBody": {"required": True, "content": {"application/json": {"schema": request_schema}}},
        "responses": {"200": {"description": about, "content": {name: {} for name in media_types}}, **refusals},
    }
    voices = {"summary": "List the voices", "responses": {"200": _answer("The list", listing), "401": refusals["401"]}}
    models = {"summary": "List the models", "responses": {"200": _answer("The list", listing)}}
    status = _answer("The server is up", _record(status=_TEXT, version=_TEXT))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Swara's speech API", "version": VERSION},
        "components": {"securitySchemes": {"password": {"type": "http", "scheme": "bearer"}}},
        "security": [{"password": []}, {}],
        "paths": {
            "/v1/audio/speech": {"post": speech},
            "/v1/audio/voices": {"get": voices},
            "/v1/audio/models": {"get": models},
            "/v1/models": {"get": models},
            "/health": {"get": {"summary": "Check the server", "responses": {"200": status}}},
        },
    }


def _record(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _answer(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
