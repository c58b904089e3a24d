import io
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
from studio.server.main import read_flags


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
        ({"text": "?!"}, "input"),
        ({"text": "a" * 4097}, "input"),
        ({"speed": 5}, "speed"),
        ({"response_format": "ogg"}, "response_format"),
    ],
)
def test_bad_input_is_a_400_that_names_the_field(studio, options, param):
    with pytest.raises(openai.BadRequestError) as raised:
        say(client_of(studio), **options)
    assert raised.value.param == param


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
    guarded = other_studio("--auth", "me:secret")
    with pytest.raises(openai.AuthenticationError):
        say(client_of(guarded, "wrong"))
    assert [requests.get(guarded.url + route).status_code for route in ("v1/audio/voices", "config")] == [401, 401]
    with pytest.raises(openai.BadRequestError):
        say(client_of(guarded, "secret"), "")
