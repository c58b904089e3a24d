"""Quantities with a unit, percentages among them."""

from engine.text.normalise import number_words as words
from engine.text.normalise.number_words import NUMBER
from engine.text.normalise.numerals import FRACTION, read_fraction
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

# Written forms | English, with its plural ending in brackets | Hindi
_TABLE = """
% | percent | प्रतिशत
‰ | per thousand | प्रति हज़ार
¢ | cent(s) | सेंट
km Km KM kms किमी कि.मी कि॰मी॰ | kilometer(s) | किलोमीटर
m मी | meter(s) | मीटर
cm सेमी से.मी | centimeter(s) | सेंटीमीटर
mm मिमी मि.मी | millimeter(s) | मिलीमीटर
µm | micrometer(s) | माइक्रोमीटर
nm | nanometer(s) | नैनोमीटर
mi | mile(s) | मील
yd yds | yard(s) | गज़
ft | foot | फ़ुट
sqft | square foot | वर्ग फ़ुट
ha | hectare(s) | हेक्टेयर
kg Kg KG kgs किग्रा कि.ग्रा | kilogram(s) | किलोग्राम
g gm gms ग्रा | gram(s) | ग्राम
mg मिग्रा | milligram(s) | मिलीग्राम
µg mcg | microgram(s) | माइक्रोग्राम
lb lbs | pound(s) | पाउंड
oz | ounce(s) | औंस
l L ltr | liter(s) | लीटर
ml mL | milliliter(s) | मिलीलीटर
dl dL | deciliter(s) | डेसीलीटर
gal | gallon(s) | गैलन
tsp | teaspoon(s) | छोटा चम्मच
tbsp | tablespoon(s) | बड़ा चम्मच
yr yrs | year(s) | साल
h hr hrs | hour(s) | घंटे
min mins | minute(s) | मिनट
s sec secs | second(s) | सेकंड
ms | millisecond(s) | मिलीसेकंड
µs | microsecond(s) | माइक्रोसेकंड
ns | nanosecond(s) | नैनोसेकंड
kph kmph | kilometer(s) per hour | किलोमीटर प्रति घंटा
mph MPH | mile(s) per hour | मील प्रति घंटा
rpm RPM | revolution(s) per minute | चक्कर प्रति मिनट
bpm | beat(s) per minute | धड़कन प्रति मिनट
fps | frame(s) per second | फ़्रेम प्रति सेकंड
° | degree(s) | डिग्री
°C °c | degree(s) Celsius | डिग्री सेल्सियस
°F °f | degree(s) Fahrenheit | डिग्री फ़ारेनहाइट
KB kB kb | kilobyte(s) | किलोबाइट
MB mb | megabyte(s) | मेगाबाइट
GB gb | gigabyte(s) | गीगाबाइट
TB tb | terabyte(s) | टेराबाइट
kbps Kbps | kilobit(s) per second | किलोबिट प्रति सेकंड
Mbps mbps | megabit(s) per second | मेगाबिट प्रति सेकंड
Gbps | gigabit(s) per second | गीगाबिट प्रति सेकंड
Hz | hertz | हर्ट्ज़
kHz KHz | kilohertz | किलोहर्ट्ज़
MHz | megahertz | मेगाहर्ट्ज़
GHz | gigahertz | गीगाहर्ट्ज़
dB | decibel(s) | डेसिबल
W | watt(s) | वाट
kW KW | kilowatt(s) | किलोवाट
MW | megawatt(s) | मेगावाट
GW | gigawatt(s) | गीगावाट
kWh | kilowatt hour(s) | किलोवाट घंटे
V | volt(s) | वोल्ट
kV | kilovolt(s) | किलोवोल्ट
mA | milliamp(s) | मिलीएम्पियर
mAh | milliamp hour(s) | मिलीएम्पियर घंटे
Ω | ohm(s) | ओम
hp | horsepower | हॉर्सपावर
cal | calorie(s) | कैलोरी
kcal | kilocalorie(s) | किलोकैलोरी
px | pixel(s) | पिक्सेल
MP | megapixel(s) | मेगापिक्सेल
"""
_ROWS = [row.split(" | ") for row in _TABLE.strip().splitlines()]
_UNITS = {form: (english, hindi) for forms, english, hindi in _ROWS for form in forms.split()}
_PERIODS = {"mo": ("month", "महीना"), "wk": ("week", "हफ़्ता")}
_POWERS = {"²": ("square", "वर्ग"), "³": ("cubic", "घन")}

_UNIT = (
    rf"[ -]?(?P<square>sq\.? ?)?(?P<unit>° [CF]|{any_of(_UNITS)})(?P<power>[²³]|(?<=m)[23])?"
    rf"(?:(?<=[%‰¢°])|{WORD_END}(?!'[a-z]|\.[A-Za-z]\.))(?:\.(?= [a-z\u0904-\u0939]))?"
)


def _unit_name(form: str, context: Context, plural: bool) -> str:
    english, hindi = _UNITS[form.replace(" ", "")]
    if plural:
        return context.pick(english.replace("(s)", "s").replace("foot", "feet"), hindi)
    return context.pick(english.replace("(s)", ""), hindi.replace("घंटे", "घंटा"))


def _read_unit(match: Match, context: Context, plural: bool) -> str:
    power = "²" if match["square"] else {"2": "²", "3": "³"}.get(match["power"], match["power"])
    return join_words(power and context.pick(*_POWERS[power]), _unit_name(match["unit"], context, plural))


def _read_quantity(match: Match, context: Context) -> str:
    describes_noun = comes_after(match, r"\b[Aa]n? ") and comes_before(match, " [a-z]")
    plural = match["number"] != "1" and not describes_noun and "-" not in match.group()
    return f"{words.decimal(match['number'], context.language)} {_read_unit(match, context, plural)}"


def _read_part(match: Match, context: Context) -> str:
    return f"{read_fraction(match, context)} {_read_unit(match, context, plural=bool(match['whole']))}"


def _read_rate(match: Match, context: Context) -> str:
    form = match["unit"]
    if form in _UNITS:
        return f"{context.pick('per', 'प्रति')} {_unit_name(form, context, plural=False)}"
    return f"{context.pick('per', 'प्रति')} {context.pick(*_PERIODS.get(form, (form, form)))}"


def _follows_quantity(match: Match) -> bool:
    return comes_after(match, r"\d ?[^\s/]{0,8}|\bkm")


def _read_height(match: Match, context: Context) -> str:
    feet, inches = (words.cardinal(int(match[part]), context.language) for part in ("feet", "inches"))
    english = f"{feet} {'foot' if feet == 'one' else 'feet'} {inches} {'inch' if inches == 'one' else 'inches'}"
    return context.pick(english, f"{feet} फ़ुट {inches} इंच")


UNIT_RULES = (
    Rule(
        r"(?P<feet>\d)(?:' ?| ?ft\.? )(?P<inches>1[01]|\d)(?:\"|”|''| ?in\b(?:\.(?= [a-z]))?|(?![\d ]))", _read_height
    ),
    Rule(FRACTION + _UNIT, _read_part),
    Rule(rf"(?P<number>{NUMBER}){_UNIT}", _read_quantity),
    Rule(
        rf"/(?P<unit>{any_of([*_UNITS, *_PERIODS])}|hour|day|night|week|month|year|person|user|unit|lit(?:er|re)|kilo"
        rf"|घंटा|दिन|माह|महीना|वर्ष|साल|किलो|लीटर){WORD_END}",
        _read_rate,
        _follows_quantity,
    ),
)
