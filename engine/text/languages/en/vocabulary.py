"""Currencies and units in English. Their signs, codes and written forms are understood in any text."""

import re

from engine.text.languages import rules
from engine.text.languages.en.numbers import NUMBERS
from engine.text.languages.rules import Context, Currency, Match, Noun, Rule, comes_after, comes_before

_CENT = Noun("cent", "cents")
_NOUN_FOLLOWS = r" (?!(?:a|an|per|each|in|on|for|to|of|and|or|is|was|at)\b)[a-z]"


def _is_adjective(match: Match) -> bool:
    return comes_after(match, r"\b[Aa]n? ") and comes_before(match, _NOUN_FOLLOWS)


MONEY = rules.MoneyWords(
    currencies={
        "rupee": Currency(Noun("rupee", "rupees"), Noun("paisa", "paise")),
        "dollar": Currency(Noun("dollar", "dollars"), _CENT),
        "US dollar": Currency(Noun("U S dollar", "U S dollars"), _CENT),
        "Australian dollar": Currency(Noun("Australian dollar", "Australian dollars"), _CENT),
        "Canadian dollar": Currency(Noun("Canadian dollar", "Canadian dollars"), _CENT),
        "Singapore dollar": Currency(Noun("Singapore dollar", "Singapore dollars"), _CENT),
        "pound": Currency(Noun("pound", "pounds"), Noun("penny", "pence")),
        "euro": Currency(Noun("euro", "euros"), _CENT),
        "yen": Currency(Noun("yen")),
        "dirham": Currency(Noun("dirham", "dirhams")),
        "won": Currency(Noun("won")),
        "lira": Currency(Noun("lira")),
        "naira": Currency(Noun("naira"), Noun("kobo")),
        "rouble": Currency(Noun("rouble", "roubles"), Noun("kopeck", "kopecks")),
        "taka": Currency(Noun("taka"), Noun("poisha")),
        "baht": Currency(Noun("baht")),
        "peso": Currency(Noun("peso", "pesos")),
        "dong": Currency(Noun("dong")),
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

_OLD_UNITS = {"pounds": ("pound", "pounds"), "shillings": ("shilling", "shillings"), "pence": ("penny", "pence")}
_POUNDS = rf"(?:£ ?(?P<pounds>{rules.WHOLE})|(?P<in_librae>{rules.WHOLE})l\.),? "
_SHILLINGS = r"(?P<shillings>\d\d?) ?s"
_PENCE = r"(?P<pence>1[01]|\d) ?d"
_OLD_END = rf"\b{rules.DOT_UNLESS_CAPITAL}"


def _read_old_money(match: Match, context: Context) -> str:
    found = match.groupdict()
    found["pounds"] = found.get("pounds") or found.get("in_librae")
    counts = {names: rules.whole_number(found[unit]) for unit, names in _OLD_UNITS.items() if found.get(unit)}
    *larger, last = [f"{NUMBERS.cardinal(n)} {names[n != 1]}" for names, n in counts.items() if n] or ["nothing"]
    return " ".join([*larger, "and", last] if larger and int(found.get("pence") or 0) else [*larger, last])


def _is_among_prices(match: Match) -> bool:
    """Tell ten shillings from ten seconds, which have no dot in the middle of a sentence."""
    nearby = match.string[max(0, match.start() - 200) : match.end() + 200]
    is_priced = comes_after(match, r"\b(?:costs?|paid|pay|price|worth|sum|wages?|rent|fined?)(?: of| was| is)? ")
    has_dot = comes_before(match, r"\.") or match.group().endswith(".")
    return has_dot and (
        is_priced or re.search(r"£ ?\d|\ds\.,? \d\d?d\b|\b(?:shilling|pence|guinea)", nearby) is not None
    )


# Pounds, shillings and pence, as books before 1971 write them: "£3 10s. 6d."
OLD_MONEY_RULES = (
    Rule(rf"(?:{_POUNDS})?{_SHILLINGS}\.?,? {_PENCE}{_OLD_END}", _read_old_money),
    Rule(rf"{_POUNDS}{_SHILLINGS}{_OLD_END}", _read_old_money),
    Rule(rf"(?:{_SHILLINGS}|{_PENCE}){_OLD_END}", _read_old_money, _is_among_prices),
)


# Written forms, of which the first is the unit's key | its name, with the plural ending in brackets
_UNIT_TABLE = """
% | percent
‰ | per thousand
¢ | cent(s)
km Km KM kms | kilometer(s)
m | meter(s)
cm | centimeter(s)
mm | millimeter(s)
µm | micrometer(s)
nm | nanometer(s)
mi | mile(s)
yd yds | yard(s)
ft | foot
sqft | square foot
ha | hectare(s)
kg Kg KG kgs | kilogram(s)
g gm gms | gram(s)
mg | milligram(s)
µg mcg | microgram(s)
lb lbs | pound(s)
oz | ounce(s)
l L ltr | liter(s)
ml mL | milliliter(s)
dl dL | deciliter(s)
gal | gallon(s)
tsp | teaspoon(s)
tbsp | tablespoon(s)
yr yrs | year(s)
h hr hrs | hour(s)
min mins | minute(s)
s sec secs | second(s)
ms | millisecond(s)
µs | microsecond(s)
ns | nanosecond(s)
kph kmph | kilometer(s) per hour
mph MPH | mile(s) per hour
rpm RPM | revolution(s) per minute
bpm | beat(s) per minute
fps | frame(s) per second
° | degree(s)
°C °c | degree(s) Celsius
°F °f | degree(s) Fahrenheit
KB kB kb | kilobyte(s)
MB mb | megabyte(s)
GB gb | gigabyte(s)
TB tb | terabyte(s)
kbps Kbps | kilobit(s) per second
Mbps mbps | megabit(s) per second
Gbps | gigabit(s) per second
Hz | hertz
kHz KHz | kilohertz
MHz | megahertz
GHz | gigahertz
dB | decibel(s)
W | watt(s)
kW KW | kilowatt(s)
MW | megawatt(s)
GW | gigawatt(s)
kWh | kilowatt hour(s)
V | volt(s)
kV | kilovolt(s)
mA | milliamp(s)
mAh | milliamp hour(s)
Ω | ohm(s)
hp | horsepower
cal | calorie(s)
kcal | kilocalorie(s)
kJ | kilojoule(s)
kPa | kilopascal(s)
psi PSI | pound(s) per square inch
qt | quart(s)
pt | point(s)
cc | cubic centimeter(s)
cg | centigram(s)
dg | decigram(s)
dm | decimeter(s)
cl cL | centiliter(s)
kl kL | kiloliter(s)
wk wks | week(s)
mo | month(s)
px | pixel(s)
in | inch(es)
t | tonne(s)
q | quintal(s)
st | stone
ac | acre(s)
K | kelvin
w | watt(s)
d | day(s)
MP | megapixel(s)
"""


def _parse_unit_table() -> rules.UnitWords:
    names = {}
    forms = {}
    for row in _UNIT_TABLE.strip().splitlines():
        written, name = row.split(" | ")
        key = written.split()[0]
        names[key] = Noun(re.sub(r"\(e?s\)", "", name), re.sub("[()]", "", name).replace("foot", "feet"))
        forms.update(dict.fromkeys(written.split(), key))
    return rules.UnitWords(names, forms, doubtful_forms=("in", "t", "q", "st", "ac", "K", "w", "d"))


UNITS = _parse_unit_table()
