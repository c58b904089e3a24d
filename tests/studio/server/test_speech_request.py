import json

import pytest

from studio.server.speech_api import ApiError, parse_speech_request


def parse(**fields):
    return parse_speech_request(json.dumps({"input": "Hi.", "voice": "asha"} | fields).encode())


def test_null_counts_as_left_out_and_other_fields_are_ignored():
    request = parse(model="tts-1", instructions=3, speed=None, response_format=None, stream_format=None)
    assert (request.input, request.voice, request.response_format, request.speed) == ("Hi.", "asha", "mp3", 1)


def test_a_voice_may_be_an_object_and_a_speed_a_whole_number():
    request = parse(voice={"id": "ravi"}, speed=4)
    assert (request.voice, request.speed) == ("ravi", 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_from_a_windows_shell_is_read(encoding):
    assert parse_speech_request('{"input": "नमस्ते", "voice": "a"}'.encode(encoding)).input == "नमस्ते"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("input", None, "input is empty. Give the text to speak."),
        ("input", 5, "input is empty. Give the text to speak."),
        ("input", " \n", "input is empty. Give the text to speak."),
        pytest.param("input", "a" * 4097, "input has 4,097 characters, and the limit is 4,096.", id="long"),
        ("voice", {"name": "asha"}, "voice must be a name from /v1/audio/voices."),
        ("response_format", "ogg", "response_format must be one of: mp3, opus, aac, flac, wav, pcm."),
        ("response_format", ["mp3"], "response_format must be one of: mp3, opus, aac, flac, wav, pcm."),
        ("speed", "1", "speed must be a number from 0.25 to 4."),
        ("speed", True, "speed must be a number from 0.25 to 4."),
        ("speed", float("nan"), "speed must be a number from 0.25 to 4."),
        ("stream_format", "json", "stream_format must be audio or sse."),
    ],
)
def test_a_wrong_field_is_named_in_a_sentence(name, value, message):
    with pytest.raises(ApiError) as raised:
        parse(**{name: value})
    response = raised.value.response()
    assert response.status_code == 400
    error = {"message": message, "type": "invalid_request_error", "param": name, "code": None}
    assert json.loads(response.body) == {"error": error}


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff"])
def test_a_body_that_is_no_object_is_refused(body):
    with pytest.raises(ApiError, match="The body must be a JSON object"):
        parse_speech_request(body)
