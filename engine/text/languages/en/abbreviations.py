"""English abbreviations, titles and initials, and whether their dot also ends the sentence."""

from dataclasses import replace

from engine.text.languages.en.capitals import spell
from engine.text.languages.en.dots import DOT_UNLESS_CAPITAL, DOT_UNLESS_OPENER
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before
from engine.text.scripts import WORD_END

# Understood with or without their dot, and in capitals.
_COMMON_TITLES = {"Mr": "Mister", "Mrs": "Missus", "Prof": "Professor", "Smt": "Shrimati", "Messrs": "Messers"}
# These need a name after them.
_TITLES = {
    "Ms": "Miz", "Mt": "Mount", "Ft": "Fort", "Capt": "Captain", "Lt": "Lieutenant", "Sgt": "Sergeant",
    "Cpl": "Corporal", "Cmdr": "Commander", "Fr": "Father", "Mme": "Madame", "Govt": "Government", "Asst": "Assistant",
}  # fmt: skip
# These are also words or names, and need their dot as well.
_DOTTED_TITLES = {
    "Gen": "General", "Col": "Colonel", "Maj": "Major", "Gov": "Governor", "Sen": "Senator", "Rep": "Representative",
    "Rev": "Reverend", "Hon": "Honorable", "Pres": "President", "Adv": "Advocate", "Adm": "Admiral", "Sh": "Shri",
}  # fmt: skip
_BEFORE_NUMBER = {
    "no": "number", "nos": "numbers", "vol": "volume", "ch": "chapter", "chap": "chapter", "fig": "figure", "p": "page",
    "pp": "pages", "pg": "page", "sec": "section", "art": "article", "eq": "equation", "ext": "extension",
    "apt": "apartment", "tel": "telephone", "ph": "phone", "ref": "reference", "est": "established", "c": "circa",
    "ca": "circa", "ver": "version", "rm": "room", "max": "maximum", "min": "minimum",
}  # fmt: skip
# These lead into what follows, so their dot ends no sentence.
_LEADING = {
    "i.e": "that is", "e.g": "for example", "vs": "versus", "v/s": "versus", "viz": "namely", "cf": "compare",
    "approx": "approximately", "a.k.a": "also known as", "w/o": "without", "c/o": "care of", "a/c no": "account number",
    "incl": "including", "excl": "excluding", "w.r.t": "with respect to", "attn": "attention", "pvt": "private",
}  # fmt: skip
_TRAILING = {
    "etc": "et cetera", "et al": "and others", "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation",
    "Bros": "Brothers", "Esq": "Esquire", "Ave": "Avenue", "Rd": "Road",
    "hwy": "highway", "Ln": "Lane", "Pkwy": "Parkway", "Ct": "Court",
    "Blvd": "Boulevard", "Hwy": "Highway", "Dept": "Department", "dept": "department", "govt": "government",
    "Univ": "University", "Assn": "Association", "misc": "miscellaneous", "Ph.D": "P H D", "PhD": "P H D",
    "B.Sc": "B S C", "M.Sc": "M S C", "B.Tech": "B Tech", "M.Tech": "M Tech", "B.Com": "B Com", "N/A": "not applicable",
    "n/a": "not applicable", "Tue": "Tuesday", "Tues": "Tuesday", "Thu": "Thursday", "Thurs": "Thursday",
    "Fri": "Friday", "ETC": "et cetera", "Etc": "et cetera", "LTD": "Limited", "a.m": "A M", "p.m": "P M",
}  # fmt: skip
# The letters that an apostrophe stands for in written dialect are not said.
_ELIDED = {"o'": "uh", "th'": "the", "t'": "to", "wi'": "wih", "i'": "in", "an'": "an"}
_WEEKDAYS = {"Mon": "Monday", "Wed": "Wednesday", "Sat": "Saturday", "Sun": "Sunday"}

_NAME_BEFORE = r"(?:[^.!?] [A-Z][a-z]+|\d(?:st|nd|rd|th)) "
_ADDRESS_BEFORE = r"\d(?:st|nd|rd|th) |\d (?:[A-Z][a-z]+ ){1,2}"
_NAME = r" ?(?!(?:The|He|She|It|We|They|You|This|Then|But|I)\b)[A-Z]"


def _lookup(table: dict[str, str], after: str, any_case: bool = False) -> Rule:
    """Return a rule that says the entries of `table` where the pattern `after` follows, which it also takes."""
    forms = f"(?ai:{any_of(table)})" if any_case else any_of(table)

    def read(match: Match, context: Context) -> str:
        return table[match["short"].lower() if any_case else match["short"]]

    return Rule(f"(?P<short>{forms}){WORD_END}{after}", read)


def _read_title_or_road(match: Match, context: Context) -> str:
    has_name = comes_before(match, _NAME)
    if match["short"].lower() == "dr":
        return "Drive" if not has_name and comes_after(match, _NAME_BEFORE) else "Doctor"
    return "Street" if not has_name or comes_after(match, _ADDRESS_BEFORE) else "Saint"


def _is_not_street_ending(match: Match) -> bool:
    """Leave out "12 Baker St. Nobody came", where the dot also ends the sentence."""
    return match["short"] != "St" or not comes_after(match, _ADDRESS_BEFORE)


def _is_not_answer(match: Match) -> bool:
    return match["short"] != "no" or not comes_after(match, r"\b(?:said|says?|voted?|or|answer (?:is|was)),? ")


def _is_not_quoted(match: Match) -> bool:
    """Tell "out o' th' barn" from "the letter 'o' is round"."""
    return not comes_after(match, "'") and match.group() != "I'"


def _is_dropped_g(match: Match) -> bool:
    """Tell "goin'" from the end of a quotation such as 'come again'."""
    return is_ordinary_word(match["stem"] + "g") and not is_ordinary_word(match["stem"])


def _read_dropped_g(match: Match, context: Context) -> str:
    return match["stem"] + "g"


def _is_initial(match: Match) -> bool:
    """Tell "John F. Kennedy" from "Take plan B. Nobody will know" and "So do I. Tom does not"."""
    if comes_before(match, r" ?[A-Z]\.") or comes_after(match, r"\b[A-Z]\. ?"):
        return True
    labels = r"(?i)\b(?:plan|vitamin|option|grade|type|class|part|section|group|point|block|gate|appendix|war|is|an?) "
    return not comes_after(match, labels) and (match.group() != "I." or not comes_after(match, r"\b[a-z]+ "))


def _read_letters(match: Match, context: Context) -> str:
    return spell(match.group().replace(".", ""))


def _read_letters_with_ampersand(match: Match, context: Context) -> str:
    return f"{spell(match[1])} and {spell(match[2])}"


_TITLES_IN_ANY_CASE = {short.lower(): full for short, full in _COMMON_TITLES.items()}

ABBREVIATION_RULES = (
    _lookup(_TITLES_IN_ANY_CASE, DOT_UNLESS_OPENER, any_case=True),
    Rule(
        rf"(?P<short>Dr|DR|St|ST(?=\.? [A-Z]{{3}})|dr(?=\.)){WORD_END}{DOT_UNLESS_OPENER}",
        _read_title_or_road,
        _is_not_street_ending,
    ),
    _lookup({"St": "Street"}, DOT_UNLESS_CAPITAL),
    _lookup(_TITLES, rf"\.?(?={_NAME}| of\b)"),
    _lookup(_DOTTED_TITLES, rf"\.(?={_NAME})"),
    replace(_lookup(_BEFORE_NUMBER, r"\.(?= ?\d)", any_case=True), accepts=_is_not_answer),
    _lookup(_LEADING, r"(?:\.(?!$))?", any_case=True),
    _lookup({"Jr": "Junior", "Sr": "Senior"}, DOT_UNLESS_OPENER),
    _lookup(_TRAILING, DOT_UNLESS_CAPITAL),
    _lookup({"Co": "Company"}, rf"(?=\.)(?:\.(?= Ltd))?{DOT_UNLESS_CAPITAL}"),
    _lookup(_WEEKDAYS, r"(?:\.(?=,? \d|,)|(?=,? \d\d? [A-Z]|, [A-Z][a-z]+\.? \d|[-–](?:Fri|Sat|Sun|Thu)))"),
    replace(_lookup(_ELIDED, "(?= )", any_case=True), accepts=_is_not_quoted),
    Rule(r"(?P<stem>[A-Za-z]{2,20}in)'(?![\w'])", _read_dropped_g, _is_dropped_g),
    _lookup({"w/": "with", "b/w": "between"}, ""),
    Rule(rf"([A-Z]{{1,2}})&([A-Z]{{1,2}}){WORD_END}", _read_letters_with_ampersand),
    Rule(r"v\.(?= [A-Z])", lambda match, context: "versus"),
    Rule(rf"[A-Za-z](?:\.[A-Za-z]){{1,7}}{WORD_END}{DOT_UNLESS_OPENER}", _read_letters),
    Rule(rf"[A-Z](?=\.){DOT_UNLESS_OPENER}(?<=\.)", _read_letters, _is_initial),
)
