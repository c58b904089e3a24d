import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import espeakng_loader

from engine.text.g2p import phonemize


def sounds(spoken, **options):
    return [word.phonemes for word in phonemize(spoken, **options)]


def test_words_that_espeak_joins_or_splits_keep_one_entry_each():
    assert sounds("McDonald was in the middle of the road") == [
        "məkdˈɑnəld", "wʌz", "ɪn", "ðə", "mˈɪdᵊl", "ʌv", "ðə", "ɹˈOd",
    ]  # fmt: skip


def test_words_are_read_in_their_context():
    assert sounds("the apple")[0] == "ði"
    assert sounds("a book")[0] == "ɐ"
    assert sounds("I have read it")[2] == "ɹˈɛd"
    assert sounds("I will read it")[2] == "ɹˈid"


def test_the_letter_a_is_told_from_the_article():
    assert sounds("at seven A M")[2] == sounds("plan A works")[1] == "ˈA"
    assert sounds("A dog")[0] == "ɐ"


def test_american_and_british_follow_their_own_conventions():
    assert sounds("go water bird") == ["ɡˌO", "wˈɔTəɹ", "bˈɜɹd"]
    assert sounds("go water bird", accent="british") == ["ɡˌQ", "wˈɔːtə", "bˈɜːd"]


def test_indian_english_has_its_own_consonants_and_vowels_and_says_every_r():
    assert sounds("the third water", accent="indian") == ["də", "tʰˈɜɹɖ", "ʋˈɔːʈəɹ"]
    assert sounds("very late boat", accent="indian") == ["ʋˈɛɾi", "lˈeːʈ", "bˈoːʈ"]


def test_english_in_a_hindi_sentence_stays_american_for_models_that_were_trained_on_it():
    assert sounds("कल meeting है", language="hi")[1] == "mˈiTɪŋ"


def test_punctuation_stays_with_its_word_and_a_danda_is_a_full_stop():
    assert sounds('"Hi," (no) — हाँ।') == ["“hˈI,”", "(nˈO)", "—", "hˈa\u0303."]


def test_a_retroflex_flap_is_no_full_stop():
    assert sounds("लड़का पढ़ाई") == ["lˈʌɽkˌaː", "pəɽʰˈaːi"]


def test_a_word_that_cannot_be_spoken_keeps_its_place():
    assert sounds("one 你好 two")[1] == ""


def test_the_end_of_a_long_clause_or_word_is_not_lost():
    assert sounds("extraordinary " * 200 + "zoo")[-1] == "zˈu"
    assert sounds("कम" * 200)[0].count("m") == 200


def test_threads_do_not_disturb_each_other():
    texts = ["The water is cold.", "पानी ठंडा है।"] * 40
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(phonemize, texts)) == list(map(phonemize, texts))


def test_it_works_quietly_from_a_long_path_with_spaces_and_devanagari(tmp_path):
    site = tmp_path / ("मेरा data " * 8).strip() / ("x" * 120)
    other_languages = [f"{letter}*_dict" for letter in "abcdfgijklmnopqrstuvy"]
    shutil.copytree(
        Path(espeakng_loader.__file__).parent, site / "espeakng_loader", ignore=shutil.ignore_patterns(*other_languages)
    )
    code = "from engine.text.g2p import phonemize\n"
    code += "assert all(w.phonemes for w in phonemize('go \\u091c\\u093e'))"
    path = os.pathsep.join([str(site), str(Path(__file__).parents[3])])
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
