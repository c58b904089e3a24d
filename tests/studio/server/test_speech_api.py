import asyncio
import base64
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
import requests

from engine.audio import watermark
from engine.audio.finishing import from_pcm16
from engine.audio.io.decode import decode_file
from engine.voices import library
from studio.server.flags import read_flags


def client_of(studio, key="any"):
    return openai.OpenAI(base_url=f"{studio.url}v1", api_key=key, max_retries=0)


def say(client, text="Good morning.", voice="american-female", **options):
    data = client.audio.speech.create(model="tts-1", input=text, voice=voice, **options).content
    if options.get("response_format") == "pcm":
        return from_pcm16(np.frombuffer(data, "<i2"))
    return decode_file(io.BytesIO(data), "answer", 24_000, 60).samples


def test_the_page_is_served_with_its_tabs(studio):
    assert "Swara" in requests.get(studio.url).text
    parts = requests.get(f"{studio.url}config").json()["components"]
    assert {"Speak", "Train"} <= {part["props"]["label"] for part in parts if part["type"] == "tabitem"}


def test_the_client_gets_marked_speech_in_all_six_formats(studio, hear):
    names = ("mp3", "opus", "aac", "flac", "wav", "pcm")
    takes = [say(client_of(studio), response_format=name) for name in names]
    assert hear(np.concatenate(takes)).count("good morning") >= 5 and np.ptp(list(map(len, takes))) < 2400
    assert min(map(watermark.score, takes)) > watermark.THRESHOLD
    assert len(say(client_of(studio), voice={"id": "american-male"}, speed=0.25)) > 2.5 * len(takes[0])
    assert {"id": "american-male", "name": "american-male", "origin": "starting"} in requests.get(
        f"{studio.url}v1/audio/voices"
    ).json()["data"]


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"voice": "nobody"}, "voice"),
        ({"voice": "../voices/a.safetensors"}, "voice"),
        ({"text": " "}, "input"),
        ({"text": "你好"}, "input"),
        ({"text": "a" * 4097}, "input"),
        ({"speed": 5}, "speed"),
        ({"response_format": "ogg"}, "response_format"),
    ],
)
def test_bad_input_is_a_400_that_names_the_field(studio, options, param):
    with pytest.raises(openai.BadRequestError) as raised:
        say(client_of(studio), **options)
    assert raised.value.param == param


def test_events_hold_the_same_audio_and_a_piece_with_no_words_is_a_short_silence(studio):
    client = client_of(studio)
    ask = {"model": "gpt-4o-mini-tts", "voice": "alloy", "input": "Good morning.", "response_format": "wav"}
    with client.audio.speech.with_streaming_response.create(**ask, stream_format="sse") as answer:
        assert answer.headers["content-type"].startswith("text/event-stream")
        *deltas, done = [json.loads(line.removeprefix("data: ")) for line in answer.iter_lines() if line]
    assert {event["type"] for event in deltas} == {"speech.audio.delta"} and done["type"] == "speech.audio.done"
    wav = b"".join(base64.b64decode(event["audio"]) for event in deltas)
    assert wav[44:] == client.audio.speech.create(**ask | {"response_format": "pcm"}).content
    for text, name in (("...", "mp3"), ("🙂", "pcm"), ("—", "opus")):
        silence = say(client, text, response_format=name)
        assert 2400 < len(silence) < 12_000 and np.abs(silence).max() < 1e-3


def test_livekits_plugin_speaks_with_and_without_events(peers, studio, hear):
    from livekit.plugins.openai import TTS

    async def speak(model, text):
        plugin = TTS(model=model, voice="nova", base_url=f"{studio.url}v1", api_key="any")
        frame = await plugin.synthesize(text).collect()
        await plugin.aclose()
        return from_pcm16(np.frombuffer(frame.data, "<i2"))

    with ThreadPoolExecutor(1) as thread:  # Playwright may have an event loop in this one.
        asked = [("tts-1", "Good morning."), ("swara", "..."), ("swara", "Thank you.")]
        takes = [thread.submit(asyncio.run, speak(*arguments)).result() for arguments in asked]
    assert hear(np.concatenate(takes)) == "good morning thank you"


@pytest.mark.slow
def test_eight_clients_each_get_their_own_audio_or_busy(studio):
    def ask(number):
        try:
            return say(client_of(studio), f"Number {number}.", response_format="pcm")
        except openai.RateLimitError as error:
            assert error.code == "busy"

    with ThreadPoolExecutor(8) as pool:
        served = {number: take for number, take in enumerate(pool.map(ask, range(8))) if take is not None}
    assert len(served) >= 6 and len({take.tobytes() for take in served.values()}) == len(served)
    assert all(np.allclose(ask(number), served[number], atol=0.01) for number in list(served)[::3])


def test_other_sites_and_guessed_paths_get_nothing(studio):
    body = {"input": "Hi.", "voice": "american-female"}
    foreign = [{"Origin": x} for x in ("http://example.test", "http://127.0.0.1:1", "null")]
    for headers in (*foreign, {"Host": "example.test"}, {"Sec-Fetch-Site": "cross-site"}):
        for route in ("v1/audio/speech", "gradio_api/queue/join", "gradio_api/upload"):
            assert requests.post(studio.url + route, json=body, headers=headers).status_code == 403
    secret = studio.home / "private.wav"
    secret.write_bytes(b"private")
    for route in (f"gradio_api/file={secret}", f"gradio_api/file/{secret}", "gradio_api/file=README.md"):
        assert requests.get(studio.url + route).status_code in (403, 404)
    assert requests.get(studio.url).headers["X-Frame-Options"] == "SAMEORIGIN"


def test_open_webui_finds_voices_and_models_and_openais_names_are_the_users_to_give(studio, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(studio.home))
    assert "british-male" in [voice["id"] for voice in requests.get(f"{studio.url}v1/audio/voices").json()["voices"]]
    assert [model["id"] for model in requests.get(f"{studio.url}v1/audio/models").json()["models"]] == ["swara"]
    client = client_of(studio)
    assert [model.id for model in client.models.list()] == ["swara"]
    chosen = say(client, "Hi.", "british-male", response_format="pcm")
    assert not np.array_equal(say(client, "Hi.", "nova", response_format="pcm"), chosen)
    library.set_aliases("british-male", ["nova"])
    assert np.array_equal(say(client, "Hi.", "nova", response_format="pcm"), chosen)
    library.set_aliases("british-male", [])


def test_a_damaged_pronunciation_list_is_not_blamed_on_the_request(studio):
    path = studio.home / "pronunciations.json"
    path.write_text('{"SQL": "seq')
    try:
        with pytest.raises(openai.InternalServerError, match=r"pronunciations\.json"):
            say(client_of(studio))
    finally:
        path.unlink()


@pytest.mark.slow
def test_named_hosts_and_origins_are_let_in_and_an_origin_only_to_the_speech_api(other_studio):
    url = other_studio("--allow_host", "Host.Docker.Internal:7860", "--allow_origin", "http://localhost:3000/").url
    voices = f"{url}v1/audio/voices"
    for host, status in (("host.docker.internal:7860", 200), ("example.test", 403)):
        assert requests.get(voices, headers={"Host": host}).status_code == status
    allowed = {"Origin": "http://localhost:3000", "Sec-Fetch-Site": "cross-site"}
    asking = allowed | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    for answer in (requests.options(f"{url}v1/audio/speech", headers=asking), requests.get(voices, headers=allowed)):
        assert answer.ok and answer.headers["Access-Control-Allow-Origin"] == allowed["Origin"]
    assert requests.get(voices, headers=allowed | {"Origin": "http://localhost:3001"}).status_code == 403
    assert requests.post(f"{url}gradio_api/queue/join", json={}, headers=allowed).status_code == 403


@pytest.mark.parametrize("flag", [["--allow_host", "*"], ["--allow_origin", "*"], ["--allow_origin", "null"]])
def test_no_flag_lets_everyone_in(flag, capsys):
    with pytest.raises(SystemExit):
        read_flags(flag)
    assert "is not one" in capsys.readouterr().err


@pytest.mark.slow
def test_a_network_needs_a_password_which_guards_the_api_too(other_studio):
    refused = subprocess.run(
        [sys.executable, "app.py", "--host", "0.0.0.0"], capture_output=True, text=True, timeout=60
    )
    assert refused.returncode == 2 and "--auth" in refused.stderr
    tunnel = "gradio.networking.setup_tunnel = lambda **_: 'https://link.invalid'"  # No real one is opened.
    start = f"import sys, gradio.networking; {tunnel}; from studio.server.main import main; main(sys.argv[1:])"
    guarded = other_studio("--auth", "me", "--share", program=["-c", start], SWARA_PASSWORD="secret")
    assert guarded.process.stdout.readline() == "The link is https://link.invalid (log in as me)\n"
    with pytest.raises(openai.AuthenticationError):
        say(client_of(guarded, "wrong"))
    assert [requests.get(guarded.url + route).status_code for route in ("v1/audio/voices", "config")] == [401, 401]
    with pytest.raises(openai.BadRequestError):
        say(client_of(guarded, "secret"), "")


@pytest.mark.parametrize("flags", [["--share"], ["--share", "--demo"], ["--share", "--auth", "me"]])
def test_a_link_needs_a_password(flags, capsys):
    with pytest.raises(SystemExit):
        read_flags(flags)
    assert "SWARA_PASSWORD" in capsys.readouterr().err


def test_the_api_alone_has_no_page_and_describes_itself(other_studio):
    api = other_studio("--api_only", SWARA_PASSWORD="secret")
    assert requests.get(api.url).status_code == 404 and requests.get(f"{api.url}health").json()["status"] == "ok"
    paths = requests.get(f"{api.url}openapi.json").json()["paths"]
    statuses = {path: requests.request(*methods, api.url + path[1:]).status_code for path, methods in paths.items()}
    assert statuses == {path: 401 if path.endswith(("speech", "voices")) else 200 for path in paths}
    schema = paths["/v1/audio/speech"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schema["required"] == ["input", "voice"] and "sse" in schema["properties"]["stream_format"]["enum"]
    assert len(say(client_of(api, "secret"), "Hi.")) > 5000
