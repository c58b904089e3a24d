import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import engine.text
from engine.cli.main import main
from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.languages.record import Language, Phonemiser
from engine.text.languages.registry import LANGUAGES, detect_language, get_language, guess_language, parse_language
from engine.text.languages.rules import DateWords, Noun, NumberWords, Rule, Rules, UnitWords
from engine.text.phonemes.notation import Accent
from engine.text.prepare import prepare_text
from engine.text.scripts import Script

TOY_NUMBERS = NumberWords(
    small=("nul", "unu", "du", "tri", "kvar", "kvin", "ses", "sep", "ok", "nau"),
    scales=((1000, "mil"), (100, "cent"), (10, "dek")),
    point="komo",
)
TOY = Language("xx", "Toy", "Ludilo", marker_words={"mi", "havas", "estas"}, rules=Rules(TOY_NUMBERS))


@pytest.fixture
def register(tmp_path, monkeypatch):
    """Add a language's record to `LANGUAGES` for one test."""
    monkeypatch.setenv("SWARA_HOME", str(tmp_path))
    return lambda language: monkeypatch.setitem(LANGUAGES, language.code, language)


def sounds(spoken, **options):
    return [word.phonemes for word in phonemize(spoken, **options)]


def test_a_language_from_outside_the_package_speaks_through_the_shell(register, capsys):
    command = ["text", "Jen 42 katoj. Jen 3.5 hundoj.", "--language", "xx", "--json"]
    assert main(command) == 2
    capsys.readouterr()
    register(TOY)
    assert main(command) == 0
    chunks = json.loads(capsys.readouterr().out)["chunks"]
    assert [chunk["spoken"] for chunk in chunks] == ["Jen kvar dek du katoj.", "Jen tri komo kvin hundoj."]


def test_an_unregistered_language_leaves_nothing_behind(register, monkeypatch, say):
    register(replace(TOY, rules=Rules(TOY_NUMBERS, units=UnitWords(forms={"kilom": "km"}))))
    assert say("5 kilom") == "five kilometers"
    monkeypatch.delitem(LANGUAGES, "xx")
    assert say("5 kilom") == "five kilom"
    with pytest.raises(SwaraError, match=r"Use en \(English\), hi \(Hindi\) or auto"):
        parse_language("xx")


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("$2.50", "du dollars kvin dek cents"),
        ("5 km + 3%", "kvin kilometers plus tri percent"),
        ("25/3/2004", "du dek kvin tri du mil kvar"),
        ("7:05 pm", "sep kvin P M"),
        ("2/3", "du over tri"),
        ("Part IV", "Part kvar"),
        ("007", "nul nul sep"),
    ],
)
def test_forms_that_a_language_has_no_words_for_keep_its_numbers(register, say, written, spoken):
    register(TOY)
    assert say(written, language="Toy") == spoken


def test_numbers_past_the_tables_are_said_digit_by_digit():
    assert NumberWords(TOY_NUMBERS.small).cardinal(42) == "kvar du"


def test_a_language_brings_its_own_words_months_and_rules(register, say):
    months = tuple(f"monato{letter}" for letter in "abcdefghijkl")
    doctor = Rule(r"Dr\.", lambda match, context: "doktoro")
    rules = Rules(TOY_NUMBERS, {"and": "kaj"}, dates=DateWords(months), own_rules={"abbreviations": (doctor,)})
    register(replace(TOY, rules=rules))
    assert say("Dr. Zam & 3 May", language="xx") == "doktoro Zam kaj tri monatoe"
    assert say("Dr. Zam & 3 May") == "Doctor Zam and the third of May"


def test_languages_that_share_a_script_are_told_apart_by_sentence_and_then_by_word(register):
    register(TOY)
    chunks = prepare_text("I have 2 cats. Mi havas 2 katojn. She told all of them that mi 3 estas today.").chunks
    assert [(chunk.language, chunk.spoken) for chunk in chunks] == [
        ("en", "I have two cats."),
        ("xx", "Mi havas du katojn."),
        ("en", "She told all of them that mi tri estas today."),
    ]


def test_a_language_is_said_by_its_own_phonemiser_or_else_by_its_scripts_first(register):
    english = sounds("Mi havas domon")
    register(replace(TOY, code="yy", marker_words=set()))
    assert sounds("Mi havas domon", language="yy") == english
    register(replace(TOY, phonemiser=Phonemiser(Accent("eo", "eo_dict"))))
    assert sounds("Mi havas domon")[2] == "dˈomon" != english[2]
    assert sounds("domon") == english[2:]


def test_a_language_may_bring_a_new_script(register, say):
    units = UnitWords({"m": Noun("метр", "метров")}, forms={"м": "m"})
    numbers = NumberWords(("ноль", "один", "два", "три", "четыре", "пять", "шесть", "семь", "восемь", "девять"))
    register(Language("zz", "Other", "Другой", Script("Cyrillic", "А-яЁё"), rules=Rules(numbers, units=units)))
    assert detect_language("ещё раз") == "zz"
    assert say("5 м за 7 минут, Zoom", pronunciations={"Zoom": "зум"}) == "пять метров за семь минут, зум"


def test_a_language_without_rules_is_recognised_only_by_a_script_of_its_own(register):
    register(Language("yy", "Plain", "Plain"))
    assert [guess_language(text) for text in ("Good morning", "안녕하세요 Tom", "42")] == ["en", "ko", None]


def test_an_unknown_code_has_a_bare_record():
    assert not get_language("fr").has_rules
    assert "fr" not in LANGUAGES


def test_only_their_folders_name_languages_other_than_english():
    package = Path(engine.text.__file__).parent
    codes = "|".join(set(LANGUAGES) - {"en"})
    shared = [path for path in package.rglob("*.py") if not {path.parent.name, path.stem} & set(LANGUAGES)]
    assert [path.name for path in shared if re.search(f'"(?:{codes})"', path.read_text(encoding="utf-8"))] == []
