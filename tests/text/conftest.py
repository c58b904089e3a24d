import pytest

from engine.text.prepare import prepare_text


@pytest.fixture(scope="session")
def say():
    """The whole spoken form of a text."""
    return lambda text, **options: " ".join(chunk.spoken for chunk in prepare_text(text, **options).chunks)


@pytest.fixture(scope="session")
def kokoro_symbols():
    """The vocabulary in Kokoro-82M's tokenizer.json, without its padding symbol."""
    return set(
        ';:,.!?—…"()“” \u0303ʣʥʦʨᵝꭧAIOQSTWYᵊabcdefhijklmnopqrstuvwxyzɑɐɒæβɔɕçɖðʤəɚɛɜɟɡɥɨɪʝɯɰŋɳɲɴøɸθœɹɾɻʁɽʂʃʈʧʊʋʌɣɤχʎʒʔ'
        "ˈˌːʰʲ↓→↗↘ᵻ"
    )
