"""Sums of money."""

import re
from dataclasses import dataclass

from engine.text.normalise import number_words as words
from engine.text.normalise.number_words import NUMBER
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END


@dataclass(frozen=True)
class _Currency:
    """Each name is a singular and a plural."""

    english: tuple[str, str]
    hindi: tuple[str, str]
    english_cents: tuple[str, str] | None = ("cent", "cents")
    hindi_cents: tuple[str, str] = ("सेंट", "सेंट")


def _dollar(english: str, hindi: str) -> _Currency:
    return _Currency((f"{english} dollar", f"{english} dollars"), (f"{hindi} डॉलर", f"{hindi} डॉलर"))


_RUPEE = _Currency(("rupee", "rupees"), ("रुपया", "रुपये"), ("paisa", "paise"), ("पैसा", "पैसे"))
_DOLLAR = _Currency(("dollar", "dollars"), ("डॉलर", "डॉलर"))
_CURRENCIES = (
    dict.fromkeys(("₹", "Rs", "RS", "rs", "INR", "रु", "रू", "रु॰", "रू॰"), _RUPEE)
    | dict.fromkeys(("US$", "USD"), _dollar("U S", "अमेरिकी"))
    | dict.fromkeys(("A$", "AU$", "AUD"), _dollar("Australian", "ऑस्ट्रेलियाई"))
    | dict.fromkeys(("C$", "CA$", "CAD"), _dollar("Canadian", "कनाडाई"))
    | dict.fromkeys(("S$", "SGD"), _dollar("Singapore", "सिंगापुर"))
    | dict.fromkeys(("£", "GBP"), _Currency(("pound", "pounds"), ("पाउंड", "पाउंड"), ("penny", "pence"), ("पेनी", "पेंस")))
    | dict.fromkeys(("€", "EUR"), _Currency(("euro", "euros"), ("यूरो", "यूरो")))
    | dict.fromkeys(("¥", "JPY"), _Currency(("yen", "yen"), ("येन", "येन"), None))
    | {"$": _DOLLAR, "AED": _Currency(("dirham", "dirhams"), ("दिरहम", "दिरहम"), None)}
)
_NAMED = dict.fromkeys(("rupee", "rupees", "रुपये", "रुपए", "रूपये", "रूपए", "रुपया"), _RUPEE) | dict.fromkeys(
    ("dollar", "dollars", "डॉलर"), _DOLLAR
)

_SCALE_FORMS = {
    ("thousand", "हज़ार"): "k thousand हज़ार हजार",
    ("lakh", "लाख"): "l lac lacs lakh lakhs लाख",
    ("million", "मिलियन"): "m mm mn mil million मिलियन",
    ("crore", "करोड़"): "cr crore crores करोड़ करोड",
    ("billion", "अरब"): "b bn billion अरब",
    ("billion", "बिलियन"): "बिलियन",
    ("trillion", "ट्रिलियन"): "t tn trillion ट्रिलियन",
    ("kharab", "खरब"): "खरब",
}
_SCALES = {form: names for names, forms in _SCALE_FORMS.items() for form in forms.split()}
# A scale of one letter has to touch its number.
_SCALE = rf"(?i:(?:[ -]?(?:{any_of(form for form in _SCALES if len(form) > 1)})|[klmbt]){WORD_END}){{0,2}}"
_SIGN = any_of(_CURRENCIES)
_SUM = rf"(?P<low>{NUMBER})(?P<low_scale>{_SCALE})"
_UP_TO = rf"(?:(?:[-–]| [-–] (?=\D))(?:(?:{_SIGN})\.? ?)?(?P<high>{NUMBER})(?P<high_scale>{_SCALE})(?![%/:]\d|%))?"
_ROUND_SUM_MARK = "(?:/-)?"
_NOUN_FOLLOWS = r" (?!(?:a|an|per|each|in|on|for|to|of|and|or|is|was|at)\b)[a-z]"


def _read_money(match: Match, context: Context) -> str:
    currency = _CURRENCIES.get(match["currency"]) or _NAMED[match["currency"]]
    language, indian = context.language, currency is _RUPEE
    singular, plural = currency.hindi if language == "hi" else currency.english
    if language == "en" and comes_after(match, r"\b[Aa]n? ") and comes_before(match, _NOUN_FOLLOWS):
        plural = singular
    minus = context.pick("minus", "माइनस") if match.groupdict().get("minus") else ""
    low = _scaled(match["low"], match["low_scale"], context, indian)
    if match["high"]:
        high = _scaled(match["high"], match["high_scale"], context, indian)
        return join_words(minus, low, context.pick("to", "से"), high, plural)
    whole, _, fraction = match["low"].partition(".")
    if match["low_scale"] or len(fraction) > 2 or currency.english_cents is None:
        return join_words(minus, low, plural)
    units, cents = int(whole.replace(",", "") or 0), int(fraction.ljust(2, "0"))
    cent_names = currency.hindi_cents if language == "hi" else currency.english_cents
    parts = []
    if units or not cents:
        parts.append(f"{words.decimal(whole or '0', language, indian)} {singular if units == 1 else plural}")
    if cents:
        parts.append(f"{words.cardinal(cents, language)} {cent_names[cents != 1]}")
    return join_words(minus, context.pick(" and ", " ").join(parts))


def _scaled(number: str, scale: str, context: Context, indian: bool) -> str:
    forms = re.findall(any_of(_SCALES), scale.casefold())
    return join_words(words.decimal(number, context.language, indian), *(context.pick(*_SCALES[f]) for f in forms))


def _read_scaled(match: Match, context: Context) -> str:
    return _scaled(match["low"], match["low_scale"], context, indian=False)


def _has_clear_scale(match: Match) -> bool:
    """With no currency, "5m" is a length, "5L" a volume, "5B" a seat and "4K" a screen."""
    scale = match["low_scale"]
    if scale == "m":
        return comes_before(match, " (?:users|people|views|followers|subscribers|downloads|copies|customers|jobs)")
    if scale in ("K", "M", "B"):
        return "." in match["low"] or comes_before(match, r"\+| (?:[a-z]+s|people)\b")
    return scale == "k" or (len(scale) > 1 and scale.strip().lower() not in ("mm", "mil") and scale[0] != "-")


def _read_sign(match: Match, context: Context) -> str:
    currency = _CURRENCIES[match.group()]
    return context.pick(currency.english[1], currency.hindi[1])


MONEY_RULES = (
    Rule(
        rf"(?P<currency>{_SIGN})(?:(?<![$₹£€¥])\.)? ?(?P<minus>[-−])?{_SUM}{_UP_TO}{_ROUND_SUM_MARK}"
        rf"(?: (?:{any_of(_NAMED)}){WORD_END})?",
        _read_money,
    ),
    Rule(
        rf"{_SUM}{_UP_TO}{_ROUND_SUM_MARK} ?(?P<currency>{any_of([*_CURRENCIES, *_NAMED])}){WORD_END}(?!\.? ?\d)"
        r"(?:(?:(?<=[Rr]s)|(?<=र[ुू]))\.(?= [^A-Z]))?",
        _read_money,
    ),
    Rule(r"Re\.? ?1(?![.,]?\d)(?:/-)?", lambda match, context: context.pick("one rupee", "एक रुपया")),
    Rule(_SUM, _read_scaled, _has_clear_scale),
    Rule("[$₹£€¥]", _read_sign),
)
