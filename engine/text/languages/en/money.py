"""Currencies in English. Their signs and codes are understood in any text."""

from engine.text.languages.vocabulary import Currency, MoneyWords, Noun
from engine.text.normalise.rules import Match, comes_after, comes_before

_CENT = Noun("cent", "cents")
_NOUN_FOLLOWS = r" (?!(?:a|an|per|each|in|on|for|to|of|and|or|is|was|at)\b)[a-z]"


def _is_adjective(match: Match) -> bool:
    return comes_after(match, r"\b[Aa]n? ") and comes_before(match, _NOUN_FOLLOWS)


MONEY = MoneyWords(
    currencies={
        "rupee": Currency(Noun("rupee", "rupees"), Noun("paisa", "paise")),
        "dollar": Currency(Noun("dollar", "dollars"), _CENT),
        "US dollar": Currency(Noun("U S dollar", "U S dollars"), _CENT),
        "Australian dollar": Currency(Noun("Australian dollar", "Australian dollars"), _CENT),
        "Canadian dollar": Currency(Noun("Canadian dollar", "Canadian dollars"), _CENT),
        "Singapore dollar": Currency(Noun("Singapore dollar", "Singapore dollars"), _CENT),
        "pound": Currency(Noun("pound", "pounds"), Noun("penny", "pence")),
        "euro": Currency(Noun("euro", "euros"), _CENT),
        "yen": Currency(Noun("yen", "yen")),
        "dirham": Currency(Noun("dirham", "dirhams")),
        "won": Currency(Noun("won", "won")),
        "lira": Currency(Noun("lira", "lira")),
        "naira": Currency(Noun("naira", "naira"), Noun("kobo", "kobo")),
        "rouble": Currency(Noun("rouble", "roubles"), Noun("kopeck", "kopecks")),
        "taka": Currency(Noun("taka", "taka"), Noun("poisha", "poisha")),
        "baht": Currency(Noun("baht", "baht")),
        "peso": Currency(Noun("peso", "pesos")),
        "dong": Currency(Noun("dong", "dong")),
        "shekel": Currency(Noun("shekel", "shekels")),
    },
    signs={
        **dict.fromkeys(("₹", "Rs", "RS", "rs", "INR"), "rupee"),
        "$": "dollar",
        **dict.fromkeys(("US$", "USD"), "US dollar"),
        **dict.fromkeys(("A$", "AU$", "AUD"), "Australian dollar"),
        **dict.fromkeys(("C$", "CA$", "CAD"), "Canadian dollar"),
        **dict.fromkeys(("S$", "SGD"), "Singapore dollar"),
        **dict.fromkeys(("£", "GBP"), "pound"),
        **dict.fromkeys(("€", "EUR"), "euro"),
        **dict.fromkeys(("¥", "JPY"), "yen"),
        "AED": "dirham",
        **{"₩": "won", "₺": "lira", "₦": "naira", "₽": "rouble", "৳": "taka"},
        **{"฿": "baht", "₱": "peso", "₫": "dong", "₪": "shekel"},
    },
    dotted_signs=("Rs", "rs"),
    written_names={"rupee": "rupee", "rupees": "rupee", "dollar": "dollar", "dollars": "dollar"},
    scale_forms={
        **dict.fromkeys(("k", "thousand"), "thousand"),
        **dict.fromkeys(("l", "lac", "lacs", "lakh", "lakhs"), "lakh"),
        **dict.fromkeys(("m", "mm", "mn", "mil", "million"), "million"),
        **dict.fromkeys(("cr", "crore", "crores"), "crore"),
        **dict.fromkeys(("b", "bn", "billion"), "billion"),
        **dict.fromkeys(("t", "tn", "trillion"), "trillion"),
    },
    before_cents="and",
    is_adjective=_is_adjective,
)
