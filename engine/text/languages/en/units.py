"""Units in English. Their written forms are understood in any text."""

import re

from engine.text.languages.vocabulary import Noun, UnitWords

# Written forms, of which the first is the unit's key | its name, with the plural ending in brackets
_TABLE = """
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


def _read_table() -> UnitWords:
    names = {}
    forms = {}
    for row in _TABLE.strip().splitlines():
        written, name = row.split(" | ")
        key = written.split()[0]
        names[key] = Noun(re.sub(r"\(e?s\)", "", name), re.sub("[()]", "", name).replace("foot", "feet"))
        forms.update(dict.fromkeys(written.split(), key))
    return UnitWords(names, forms, doubtful_forms=("in", "t", "q", "st", "ac", "K", "w", "d"))


UNITS = _read_table()
