"""Hindi abbreviations and initials."""

import re

from engine.text.normalise.rules import Context, Match, Rule, any_of
from engine.text.scripts import WORD_END

_ABBREVIATIONS = {
    "डॉ": "डॉक्टर", "डा": "डॉक्टर", "प्रो": "प्रोफ़ेसर", "पं": "पंडित", "स्व": "स्वर्गीय", "कु": "कुमारी", "मो": "मोहम्मद",
    "नं": "नंबर", "सं": "संख्या", "क्र": "क्रमांक", "पृ": "पृष्ठ", "उदा": "उदाहरण", "रु": "रुपये", "प्रा": "प्राइवेट",
    "लि": "लिमिटेड", "ई.पू": "ईसा पूर्व", "उ.प्र": "उत्तर प्रदेश", "म.प्र": "मध्य प्रदेश", "कि.मी": "किलोमीटर",
    "ई. पू": "ईसा पूर्व", "मा": "मास्टर", "इंजी": "इंजीनियर", "कै": "कैप्टन", "इं": "इंजीनियर",
    "वै": "वैज्ञानिक", "एड": "एडवोकेट", "चि": "चिरंजीवी", "सु": "सुश्री", "अध्या": "अध्यापक", "वि.सं": "विक्रम संवत",
}  # fmt: skip
LETTER_NAME = "(?:ए|बी|सी|डी|ई|एफ़?|जी|एच|आई|जे|के|एल|एम|एन|ओ|पी|क्यू|आर|एस|टी|यू|वी|डब्ल्यू|एक्स|वाई|ज़?ेड)"
_FORMS = any_of(_ABBREVIATIONS).replace(r"\.", "[.॰]")
# जी, आई, पी and के are also words that end sentences, so they count as initials only beside another.
_INITIALS = rf"(?:{LETTER_NAME}[.॰] ?){{1,7}}{LETTER_NAME}{WORD_END}|(?!जी|आई|पी|के){LETTER_NAME}(?=[.॰])"


def _read_abbreviation(match: Match, context: Context) -> str:
    return _ABBREVIATIONS[match["short"].replace("॰", ".")]


def _read_initials(match: Match, context: Context) -> str:
    return " ".join(re.findall(r"[^.॰ ]+", match.group()))


ABBREVIATION_RULES = (
    Rule(rf"(?P<short>{_FORMS})(?:॰|\.(?!$)|(?=\.)|(?<=डॉ)(?= ))", _read_abbreviation),
    Rule(r"^ले[.॰](?= )", lambda match, context: "लेफ़्टिनेंट"),  # Elsewhere it is a verb that ends a sentence.
    Rule(r"(?<=\d )ई(?:॰|\.(?!$)|(?=\.))", lambda match, context: "ईस्वी"),
    Rule(rf"(?:{_INITIALS})(?:॰|\.(?!$))?", _read_initials),
)
