"""Context words that show how a number, a heading or a break is meant. Each language has its own."""

from dataclasses import dataclass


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
