"""Currencies in Hindi."""

from engine.text.languages.vocabulary import Currency, MoneyWords, Noun


def _invariable(name: str) -> Noun:
    return Noun(name, name)


_CENT = _invariable("सेंट")

MONEY = MoneyWords(
    currencies={
        "rupee": Currency(Noun("रुपया", "रुपये"), Noun("पैसा", "पैसे")),
        "dollar": Currency(_invariable("डॉलर"), _CENT),
        "US dollar": Currency(_invariable("अमेरिकी डॉलर"), _CENT),
        "Australian dollar": Currency(_invariable("ऑस्ट्रेलियाई डॉलर"), _CENT),
        "Canadian dollar": Currency(_invariable("कनाडाई डॉलर"), _CENT),
        "Singapore dollar": Currency(_invariable("सिंगापुर डॉलर"), _CENT),
        "pound": Currency(_invariable("पाउंड"), Noun("पेनी", "पेंस")),
        "euro": Currency(_invariable("यूरो"), _CENT),
        "yen": Currency(_invariable("येन")),
        "dirham": Currency(_invariable("दिरहम")),
        "won": Currency(_invariable("वॉन")),
        "lira": Currency(_invariable("लीरा")),
        "naira": Currency(_invariable("नाइरा"), _invariable("कोबो")),
        "rouble": Currency(_invariable("रूबल"), _invariable("कोपेक")),
        "taka": Currency(_invariable("टका"), Noun("पैसा", "पैसे")),
        "baht": Currency(_invariable("बाट")),
        "peso": Currency(_invariable("पेसो")),
        "dong": Currency(_invariable("डोंग")),
        "shekel": Currency(_invariable("शेकेल")),
    },
    signs=dict.fromkeys(("रु", "रू", "रु॰", "रू॰"), "rupee"),
    dotted_signs=("रु", "रू"),
    written_names=dict.fromkeys(("रुपये", "रुपए", "रूपये", "रूपए", "रुपया"), "rupee") | {"डॉलर": "dollar"},
    scale_forms={
        "हज़ार": "thousand",
        "हजार": "thousand",
        "लाख": "lakh",
        "मिलियन": "million",
        "करोड़": "crore",
        "करोड": "crore",
        "अरब": "billion",
        "बिलियन": "billion",
        "खरब": "kharab",
        "ट्रिलियन": "trillion",
    },
    scales={
        "thousand": "हज़ार",
        "lakh": "लाख",
        "million": "मिलियन",
        "crore": "करोड़",
        "billion": "अरब",
        "बिलियन": "बिलियन",
        "kharab": "खरब",
        "trillion": "ट्रिलियन",
    },
)
