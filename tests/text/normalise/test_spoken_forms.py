import pytest

from engine.text.prepare import prepare_text


def cases(table):
    return pytest.mark.parametrize(("text", "spoken"), [row.strip().split(" => ") for row in table.strip().split("\n")])


@cases("""
    0, 13, 101 and 1,000,000 => zero, thirteen, one hundred one and one million
    12,34,567 => twelve lakh thirty-four thousand five hundred sixty-seven
    -3.14 or .5 => minus three point one four or point five
    2 3/4, 1½ and 8/10 => two and three quarters, one and a half and eight out of ten
    5-10 or between 3-4 => five to ten or between three and four
    12th, 21st, 100th => twelfth, twenty-first, one hundredth
    in 1066, 1905, 2005 and 2024-25 => in ten sixty-six, nineteen oh five, two thousand five and twenty twenty-four to twenty-five
    1,998 or 1500 people => one thousand nine hundred ninety-eight or one thousand five hundred people
    the 1980s and '90s => the nineteen eighties and nineties
    v2.3.1 and Python 3.11 => version two point three point one and Python three point eleven
    10k or 5m users => ten thousand or five million users
    10⁶ or 1e-5 => ten to the sixth or one times ten to the power of minus five
    Henry VIII, World War I and Chapter IV => Henry the eighth, World War one and Chapter four
    I told Charles I had an IV => I told Charles I had an I V
""")  # noqa: E501
def test_english_numbers(say, text, spoken):
    assert say(text) == spoken


@cases("""
    $1 and £1.01 => one dollar and one pound and one penny
    €0.50, 20€ => fifty cents, twenty euros
    Rs. 500/- or INR 2.5 crore => five hundred rupees or two point five crore rupees
    ₹150000.75 => one lakh fifty thousand rupees and seventy-five paise
    ₹2 lakh crore => two lakh crore rupees
    $5k, $1.5bn, -$20 => five thousand dollars, one point five billion dollars, minus twenty dollars
    $5-10/month => five to ten dollars per month
    a $5 bill => a five dollar bill
    ₹1 और ₹5 करोड़ => एक रुपया और पाँच करोड़ रुपये
    500 रु. और $20 दो => पाँच सौ रुपये और बीस डॉलर दो
""")
def test_money(say, text, spoken):
    assert say(text) == spoken


@cases("""
    May 3, 1998 => May third, nineteen ninety-eight
    the 2nd of May => the second of May
    12/25/2024 => December twenty-fifth, twenty twenty-four
    2024-03-15 => March fifteenth, twenty twenty-four
    Jan. 5 to Sept. 2021 => January fifth to September twenty twenty-one
    March 3-5 => March third to fifth
    5 may go => five may go
    9am, 9:00, 14:30, 00:00 => nine A M, nine o'clock, fourteen thirty, midnight
    10:30-11:15 a.m. sharp => ten thirty to eleven fifteen A M sharp
    1:23:45 and 16:9 => one hour twenty-three minutes forty-five seconds and sixteen to nine
    15 अगस्त 1947 को => पंद्रह अगस्त उन्नीस सौ सैंतालीस को
    1:30 बजे, 4:15 बजे, 12:45 बजे => डेढ़ बजे, सवा चार बजे, पौने एक बजे
    शाम 7:05 बजे आना => शाम सात बजकर पाँच मिनट पर आना
    कल 5 pm आना => कल शाम पाँच बजे आना
""")
def test_dates_and_times(say, text, spoken):
    assert say(text) == spoken


@pytest.mark.parametrize(("date", "doubt"), [("03/04/2025", "day first"), ("31/02/2020", "no such day")])
def test_a_doubtful_date_draws_a_warning(date, doubt):
    (warning,) = prepare_text(date).warnings
    assert date in warning and doubt in warning


@cases("""
    1 km, 2kg, -5°C => one kilometer, two kilograms, minus five degrees Celsius
    60 km/h over 20 m² => sixty kilometers per hour over twenty square meters
    a 5 km run => a five kilometer run
    5'11" => five feet eleven inches
    5 in all => five in all
    2+2=4 & 5 - 3 = 2 => two plus two equals four and five minus three equals two
    #1 in C++, 2x faster => number one in C plus plus, two times faster
""")
def test_units_and_signs(say, text, spoken):
    assert say(text) == spoken


@cases("""
    +91 98765 43210 => plus nine one, nine eight seven six five, four three two one zero
    (555) 010-0199 => five five five, zero one zero, zero one nine nine
    500-1000 => five hundred to one thousand
    Your PIN is 1998 => Your pin is one nine nine eight
    4582 is your OTP => four five eight two is your O T P
    agent 007 => agent zero zero seven
    MP3, B2B, COVID-19 => M P three, B two B, covid-nineteen
    https://www.example.com/faq => W W W dot example dot com slash faq
    jo.doe_99@example.co.uk => jo dot doe underscore ninety-nine at example dot co dot U K
""")
def test_codes_and_addresses(say, text, spoken):
    assert say(text) == spoken


@cases("""
    I GAVE IT TO US AS A GIFT => I gave it to us as a gift
    I'M SURE MR JOHN TAIT DIDN'T => I'm sure Mister john tait didn't
    THE FBI LEFT THE US => the F B I left the U S
    The US and IT teams => The U S and I T teams
    It is NOT NASA's job => It is not nasa's job
    A BBC report on URLs => a B B C report on U R L's
    AT&T uses ChatGPT => A T and T uses Chat G P T
    Dr. Lee of Elm Dr. and St. Paul => Doctor Lee of Elm Drive and Saint Paul
    No. 5 vs. Acme Inc. today => number five versus Acme Incorporated today
""")
def test_capitals_and_abbreviations(say, text, spoken):
    assert say(text) == spoken


@cases("""
    १२,३४,५६७ => बारह लाख चौंतीस हज़ार पाँच सौ सड़सठ
    तापमान -3.5°C है => तापमान माइनस तीन दशमलव पाँच डिग्री सेल्सियस है
    1ला, 2रे और 5वीं => पहला, दूसरे और पाँचवीं
    1/2 किलो और 2½ लीटर => आधा किलो और ढाई लीटर
    10-12 लोग, 50% छूट => दस से बारह लोग, पचास प्रतिशत छूट
    सन् 1857 में 1500 लोग => सन् अठारह सौ सत्तावन में एक हज़ार पाँच सौ लोग
    डॉ. राव 10 कि.मी. चले| => डॉक्टर राव दस किलोमीटर चले।
    अत: हाँ => अतः हाँ
""")
def test_hindi_forms(say, text, spoken):
    assert say(text) == spoken


@cases("""
    मैंने iPhone 15 Pro लिया => मैंने iPhone fifteen Pro लिया
    मेरी meeting 3 तारीख को है => मेरी meeting तीन तारीख को है
    The word नमस्ते has 3 parts => The word नमस्ते has three parts
    I have 2. मेरे पास 2 हैं। => I have two. मेरे पास दो हैं।
""")
def test_numbers_follow_the_words_around_them(say, text, spoken):
    assert say(text) == spoken


def test_numbers_follow_a_chosen_language(say):
    assert say("room 25", language="hi") == "room पच्चीस"
    assert say("कमरा २५", language="en") == "कमरा twenty-five"


def test_forms_that_look_alike_are_read_alike(say):
    assert say("ल\u095cका cafe\u0301 ﬁne Ｈｉ") == say("लड\u093cका café fine Hi")
