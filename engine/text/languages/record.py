"""The record that says all that is particular to one language."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from engine.text.normalise.rules import Clock, Context, Date, Match, Rule, Stage
from engine.text.phonemes.notation import Accent, DerivedAccent
from engine.text.scripts import LATIN_SCRIPT, Script
from engine.text.segment.tracked_text import TrackedText

# MERGED number_words: Numbers as the words of one language.
Scales = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class NumberWords:
    """Says numbers from two tables. A language overrides the methods for which that is not enough."""

    small: tuple[str, ...]  # The words for 0, 1, 2 and so on: at least up to 9, and best up to the smallest scale.
    scales: Scales = ()  # Largest first: ((1000, "thousand"), (100, "hundred")).
    indian_scales: Scales = ()  # With lakhs and crores, if the language counts both ways.
    point: str = "point"

    def __post_init__(self) -> None:
        if len(self.small) < 10:
            raise ValueError(f"Number words need the names of all ten digits, and these have {len(self.small)}.")

    def cardinal(self, number: int, indian: bool = False) -> str:
        """Say a whole number. One that the tables do not reach is said digit by digit."""
        scales = self.indian_scales if indian and self.indian_scales else self.scales
        if number < len(self.small):
            return self.small[number]
        for size, name in scales:
            if number >= size:
                count, rest = divmod(number, size)
                head = f"{self.cardinal(count, indian)} {name}"
                return f"{head} {self.cardinal(rest, indian)}" if rest else head
        return self.digit_by_digit(str(number))

    def decimal(self, written: str, indian: bool = False) -> str:
        """Say a match of `NUMBER`. Indian grouping of its digits counts as `indian`."""
        whole, _, fraction = written.partition(".")
        indian = indian or re.search(r",\d\d,", whole) is not None
        words = []
        if whole:
            words.append(self.cardinal(int(whole.replace(",", "")), indian))
        if fraction:
            words += [self.point, self.digit_by_digit(fraction)]
        return " ".join(words)

    def digit_by_digit(self, written: str) -> str:
        """Say each digit, with a comma wherever something else parts them."""
        groups = re.findall(r"\d+", written)
        return ", ".join(" ".join(self.small[int(digit)] for digit in group) for group in groups)

    def year(self, number: int) -> str:
        """Say a year."""
        return self.cardinal(number)

    def is_bare_year(self, number: int, match: Match) -> bool:
        """Say whether a number from 1000 to 2099 is a year, although no cue stands beside it."""
        return False

    def decade(self, first_year: int, match: Match) -> str:
        """Say a decade such as "1990s"."""
        return self.year(first_year)

    def fraction(self, whole: int | None, numerator: int, denominator: int) -> str | None:
        """Say a common fraction below one, after its whole number. With None, it is said as one number over another."""
        return None


# MERGED vocabulary: What a language calls months, currencies and units, and how it writes them.
class Noun(NamedTuple):
    singular: str
    plural: str

    def form(self, is_plural: bool) -> str:
        return self.plural if is_plural else self.singular


@dataclass(frozen=True)
class DateWords:
    months: tuple[str, ...] = ()  # All twelve, as they are said.
    spellings: Mapping[str, int] = field(default_factory=dict)  # Other forms, in small letters. January is 1.
    also_words: tuple[str, ...] = ()  # Forms that name a month only with a year or an ordinal beside them.
    say_date: Callable[[Date, Match, Context], str] | None = None  # With none: day, month, year.
    month_first_accents: tuple[str, ...] = ()  # Those in which 03/04 is in March.

    @property
    def month_numbers(self) -> dict[str, int]:
        """The number of the month for each written form, in small letters."""
        return {month.lower(): number for number, month in enumerate(self.months, start=1)} | dict(self.spellings)


@dataclass(frozen=True)
class Currency:
    unit: Noun
    cent: Noun | None = None  # None if sums are said as decimals.


@dataclass(frozen=True)
class MoneyWords:
    """Currencies are known by the keys in `en/money.py`, and scales by their English names."""

    currencies: Mapping[str, Currency] = field(default_factory=dict)
    signs: Mapping[str, str] = field(default_factory=dict)  # The currency of each form that may lead a sum.
    dotted_signs: tuple[str, ...] = ()  # Abbreviations, whose dot after a sum need not end the sentence.
    written_names: Mapping[str, str] = field(default_factory=dict)  # The currency of each word that may follow one.
    scale_forms: Mapping[str, str] = field(default_factory=dict)  # The scale of each written form, in small letters.
    scales: Mapping[str, str] = field(default_factory=dict)  # What is said for a written form, or else for its scale.
    before_cents: str = ""  # The word between the units and the cents.
    is_adjective: Callable[[Match], bool] | None = None  # Whether the currency is singular, as in "a $5 note".


@dataclass(frozen=True)
class UnitWords:
    """Units are known by their first written form in `en/units.py`."""

    names: Mapping[str, Noun] = field(default_factory=dict)
    forms: Mapping[str, str] = field(default_factory=dict)  # The unit of each written form.
    doubtful_forms: tuple[str, ...] = ()  # Those that more often mean something else, as "in" does.


# MERGED cues: The words around a figure or a break that show how it is meant.
_NEVER = "(?!)"


@dataclass(frozen=True)
class Cues:
    """Regular expressions, any of which may be left empty.

    A `before_` cue ends where the figure starts and an `after_` cue starts where it ends, so they hold the space
    between. The others are bare words.
    """

    # Numbers.
    before_year: str = ""
    after_year: str = ""
    before_decade: str = ""
    before_score: str = ""  # "rated 4/5" is no fraction.
    before_version: str = ""
    after_indian_number: str = ""  # Lakhs or crores follow, so the number is counted in them too.
    before_adjective: str = ""  # In "a 5 km walk" the unit is singular.
    before_range: str = ""  # "between 5-10" has a joining word of its own.
    after_millions: str = ""  # "5m users" is no length.
    after_large_count: str = ""  # "4K users" is no screen.
    numeral_labels: str = ""  # A Roman numeral after one is a number: "Chapter".
    before_roman_one: str = ""  # Other places where "I" is a number: "world war I".
    before_pronoun: str = ""  # Labels that are also names, after which "I" is no number.
    rate_words: str = ""  # What a price or a speed can be given per, other than a unit: "night".

    # Dates and times.
    before_day: str = ""  # "on 15/8" is no fraction.
    after_day: str = ""
    before_non_date: str = ""  # "version 1.2.2024" is no date.
    after_hour: str = ""  # In "May 5 pm" the number is no day.
    before_clock: str = ""  # "at 1:20:05" is no duration.
    before_ratio: str = ""
    after_ratio: str = ""

    # Digits that are said one by one.
    code_names: str = ""  # "PIN".
    code_links: str = ""  # They may stand between the name and the digits: "is".
    code_owners: str = ""  # They stand between the digits and the name: "is your".
    call_words: str = ""  # They lead to a phone number: "dial".
    before_postcode: str = ""  # The name of a state or a city.
    before_pin_code: str = ""  # What may be any other place, before six digits that end a clause.
    after_phone: str = ""
    after_count: str = ""  # "call 100 times" has no phone number.

    # Scripts. What stands before a colon is no speaker's name if it is one of these, or holds one of those.
    headings: str = ""  # With or without a number: "chapter", "note".
    clause_words: str = ""  # In small letters: "said", "is".

    # Captions and stage directions. These are in small letters.
    sound_words: str = ""  # In brackets, one describes a sound: "laughs".
    speaker_words: str = ""  # Before a colon, one stands for a speaker who has no name: "man".
    colon_openers: str = ""  # Before a colon, one is said and names nobody: "listen".

    # Books. These are matched in any letter case.
    chapter_words: str = ""  # With a number after it, one opens a chapter.
    part_words: str = ""  # The same for what holds several chapters.
    heading_numbers: str = ""  # The words that such a number may be made of.
    lone_headings: str = ""  # They open a chapter with no number: "prologue".
    contents_titles: str = ""
    extra_titles: str = ""  # Of what is seldom read aloud: "bibliography".
    list_titles: str = ""  # Of what is left out if it proves to be a list of pages: "index of places".
    dialogue_verbs: str = ""  # One of these, soon after a quotation, says who spoke it.

    # Breaks.
    conjunctions: str = ""  # In small letters. A long sentence is best split before one.
    clause_openers: str = ""  # In small letters. A reader who is short of breath takes one before it.
    unfinished_endings: str = ""  # Of at most 7 characters. A line that ends in one goes on in the next.
    speech_verbs: str = ""  # After a quotation, one carries the sentence on. A small letter always does.
    always_capital: str = ""  # Their capital does not show that a sentence starts: "I".


def merge_cues(every_cues: Sequence[Cues]) -> Cues:
    """Return cues that match what any of `every_cues` matches. Each is a group, safe to put in a longer pattern."""
    merged = {}
    for cue in fields(Cues):
        patterns = [getattr(cues, cue.name) for cues in every_cues]
        alternatives = "|".join(filter(None, patterns)) or _NEVER
        merged[cue.name] = f"(?:{alternatives})"
    return Cues(**merged)


@dataclass(frozen=True)
class TypedWord:
    """A word or a figure of a sentence, and the marks after it."""

    text: str
    closing: str


@dataclass(frozen=True, eq=False)
class Rules:
    """How a language reads figures and signs.

    Only `numbers` is required. A word, unit or currency that is left out is said in English, and a date or a time
    with no wording of its own is said as its numbers.
    """

    numbers: NumberWords
    words: Mapping[str, str] = field(default_factory=dict)  # For signs. `en/words.py` has every key.
    cues: Cues = field(default_factory=Cues)
    dates: DateWords = field(default_factory=DateWords)
    money: MoneyWords = field(default_factory=MoneyWords)
    units: UnitWords = field(default_factory=UnitWords)
    say_time: Callable[[Clock, Match, Context], str] | None = None
    # Forms that only this language writes. They are tried in any text, before the shared rules of their stage.
    own_rules: Mapping[Stage, tuple[Rule, ...]] = field(default_factory=dict)
    # Repairs common slips of typing, in any text.
    repair_typing: Callable[[TrackedText], TrackedText] | None = None
    # Finds its words among a sentence's Latin ones, and returns each in its own script, by its place. The flag says
    # that it is expected: the user chose it, or the last sentence had it.
    find_romanised: Callable[[Sequence[TypedWord], bool], Mapping[int, str]] | None = None


@dataclass(frozen=True)
class Phonemiser:
    """How the words of a language become phonemes."""

    accent: Accent
    other_accents: Mapping[str, Accent | DerivedAccent] = field(default_factory=dict)  # By name.
    alphabet: str = ""  # Its phonemes. A model learns them all, even those that are rare in its data.
    # Returns a word in letters that espeak-ng has rules for.
    plain_letters: Callable[[str], str] | None = None
    # Takes espeak-ng's place. It is given all of a sentence's words and marks, and returns the phonemes of each.
    say_words: Callable[[Sequence[str], Accent], list[str]] | None = None
    # Returns better phonemes for a word, given the word and espeak-ng's.
    mend: Callable[[str, str], str] | None = None


@dataclass(frozen=True)
class Sentences:
    """Texts that Swara speaks of its own accord. A language may leave any of them empty."""

    # Compared and published for a speaker who has no dataset.
    evaluation: tuple[str, ...] = ()
    # What every checkpoint says. Changing it makes the samples of older checkpoints unlike the new.
    golden_prompt: str = ""
    # The clips of the synthetic demo dataset.
    demo: tuple[str, ...] = ()
    # What a voice says when it is previewed in the page.
    voice_preview: str = ""
    # Spoken in place of a missing transcript. It has nearly every sound of the language.
    every_sound: str = ""


@dataclass(frozen=True)
class Recognition:
    """How speech in a language is transcribed and scored."""

    whisper: str = "small"  # The smallest size of Whisper that writes it well.
    unfit_whispers: tuple[str, ...] = ()  # Sizes whose transcripts of it are of no use.
    mistaken_for: tuple[str, ...] = ()  # Whisper's codes for the languages that it takes this one for.
    max_tokens_per_s: int = 26  # Past this rate Whisper is inventing.
    min_fit: float = 0.4  # A transcript that fits its recording less well than this is taken to be wrong.
    local_fit_margin: float = 0.05  # How much worse than that its worst few seconds may fit.
    has_loose_spacing: bool = False  # If so, errors are counted by characters, without the spaces.


@dataclass(frozen=True, eq=False)
class Language:
    """One language. Add one with `register_language`."""

    code: str
    name: str  # In English.
    native_name: str
    script: Script = LATIN_SCRIPT
    aliases: tuple[str, ...] = ()  # Other codes and names that people and datasets use for it.
    code_page: str = ""  # What Windows in this language writes the names in a zip in, if not in Unicode.
    # Very common words, in small letters, that give it away. They tell it from other languages in its script.
    marker_words: Container[str] = frozenset()
    # Says whether a word, as a text writes it, is an everyday one. A book's other words are listed as its names.
    is_ordinary_word: Callable[[str], bool] | None = None
    rules: Rules | None = None  # With none, its text goes to a model as it is written.
    phonemiser: Phonemiser | None = None  # With none, its words are said as in the first language in its script.
    english_accent: str | None = None  # Of its speakers' English, and of the English words in its sentences.
    alphabet: str = ""  # Its small letters. A model learns them all, even those that are rare in its data.
    letters_per_s: float = 13.5  # In read speech. Vowel signs count, and so does each letter of a Hangul syllable.
    # Returns the pieces that a model of morphemes needs for these texts.
    morpheme_vocabulary: Callable[[Iterable[str]], set[str]] | None = None
    voices: tuple[str, ...] = ()  # Built-in voices that speak the demo dataset. The first is the default voice.
    sentences: Sentences = field(default_factory=Sentences)
    recognition: Recognition = field(default_factory=Recognition)

    @property
    def has_rules(self) -> bool:
        """Whether `prepare_text` reads it."""
        return self.rules is not None

    @property
    def has_phonemes(self) -> bool:
        """Whether it has a phonemiser of its own."""
        return self.phonemiser is not None
