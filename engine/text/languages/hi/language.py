"""The record of Hindi, with its abbreviations, cues and sample sentences."""

import re
import unicodedata

from engine.text.languages.hi.numbers import NUMBERS, ORDINAL_RULES, TIME_RULES, say_time
from engine.text.languages.hi.phonemes import PHONEMISER
from engine.text.languages.hi.prompts import PASSAGE, PROMPTS
from engine.text.languages.hi.romanised.finding import find_romanised
from engine.text.languages.hi.romanised.spelling import is_common_word
from engine.text.languages.hi.vocabulary import DATES, MONEY, UNITS, WORDS
from engine.text.languages.record import Language, Recognition, Sentences
from engine.text.languages.rules import Context, Cues, Match, Rule, Rules, any_of
from engine.text.scripts import DEVANAGARI, DEVANAGARI_SCRIPT, WORD_END, WORD_START
from engine.text.tracked_text import TrackedText

_ABBREVIATIONS = {
    "डॉ": "डॉक्टर", "डा": "डॉक्टर", "प्रो": "प्रोफ़ेसर", "पं": "पंडित", "स्व": "स्वर्गीय", "कु": "कुमारी", "मो": "मोहम्मद",
    "नं": "नंबर", "सं": "संख्या", "क्र": "क्रमांक", "पृ": "पृष्ठ", "उदा": "उदाहरण", "रु": "रुपये", "प्रा": "प्राइवेट",
    "लि": "लिमिटेड", "ई.पू": "ईसा पूर्व", "उ.प्र": "उत्तर प्रदेश", "म.प्र": "मध्य प्रदेश", "कि.मी": "किलोमीटर",
    "ई. पू": "ईसा पूर्व", "मा": "मास्टर", "इंजी": "इंजीनियर", "कै": "कैप्टन", "इं": "इंजीनियर",
    "वै": "वैज्ञानिक", "एड": "एडवोकेट", "चि": "चिरंजीवी", "सु": "सुश्री", "अध्या": "अध्यापक", "वि.सं": "विक्रम संवत",
}  # fmt: skip
_LETTER_NAME = "(?:ए|बी|सी|डी|ई|एफ़?|जी|एच|आई|जे|के|एल|एम|एन|ओ|पी|क्यू|आर|एस|टी|यू|वी|डब्ल्यू|एक्स|वाई|ज़?ेड)"
_ABBREVIATION_FORMS = any_of(_ABBREVIATIONS).replace(r"\.", "[.॰]")
# जी, आई, पी and के are also words that end sentences, so they count as initials only beside another.
_INITIALS = rf"(?:{_LETTER_NAME}[.॰] ?){{1,7}}{_LETTER_NAME}{WORD_END}|(?!जी|आई|पी|के){_LETTER_NAME}(?=[.॰])"

_PLACES = (
    "प्रदेश|असम|बिहार|छत्तीसगढ़|गोवा|गुजरात|हरियाणा|झारखंड|कर्नाटक|केरल|महाराष्ट्र|मणिपुर|मेघालय|मिज़?ोरम|नागालैंड|ओडिशा"
    "|पंजाब|राजस्थान|सिक्किम|तमिलनाडु|तेलंगाना|त्रिपुरा|उत्तराखंड|बंगाल|कश्मीर|लद्दाख|पुडुचेरी|दिल्ली|मुंबई|कोलकाता|चेन्नई"
    "|बेंगलुरु|बैंगलोर|हैदराबाद|पुणे|जयपुर|लखनऊ|अहमदाबाद|चंडीगढ़|नोएडा|गुरुग्राम|भोपाल|पटना"
)

_BEFORE_COUNT = (
    "कुल|लगभग|करीब|केवल|सिर्फ़?|राशि|रकम|कीमत|मूल्य|आबादी|जनसंख्या|संख्या|योग|वेतन|आय|लागत|उत्तर|बराबर|बढ़कर|घटकर|में|हैं|हुआ|हुई|हुए"
)

_CUES = Cues(
    before_year="(?:सन्?|वर्ष|साल|संवत्?) ",
    after_year=f" ?(?:में|से|तक|का|की|के|ई|ईस्वी){WORD_END}",
    before_version="संस्करण ",
    numeral_labels="अध्याय|भाग|खंड|कक्षा|चरण|युद्ध",
    rate_words="घंटा|दिन|माह|महीना|वर्ष|साल|किलो|लीटर",
    before_day="दिनांक ",
    after_day=" को ",
    after_hour=" बजे",
    code_names="ओटीपी|पिन|पिनकोड|कोड|पासवर्ड|पीएनआर|फ़?ोन|मोबाइल|हेल्पलाइन|(?:खाता|आधार|ट्रेन|गाड़ी) (?:संख्या|नंबर)",
    code_links="है|नंबर|संख्या",
    code_owners="आपका|है आपका",
    after_phone=" पर (?:कॉल|फ़?ोन)| डायल",
    after_count=" (?:बार|लोग)",
    headings="अध्याय|भाग|खंड|अंक|दृश्य|पाठ|चरण|नोट|टिप्पणी|चेतावनी|उदाहरण|शीर्षक|विषय|दिनांक|स्थान|समय",
    clause_words="ने|कहा|पूछा|बोला|बोली|बोले|बताया|लिखा|सोचा|है|हैं|था|थी|थे|उसने|मैंने|उन्होंने",
    sound_words="संगीत|हँसी|हंसी|ह[ँं]स(?:ता|ती|ते|ना)|तालिय[ाँंो]+|आह|खाँसी|खांसी|सिसकी|चीख|शोर|अस्पष्ट|फुसफुसा(?:ते|हट)",
    speaker_words="आदमी|औरत|महिला|पुरुष|सूत्रधार|सभी",
    colon_openers="सुनो|सुनिए|देखो|देखिए|सवाल|जवाब|प्रश्न|उत्तर|बात|रखो|रखिए|रखें|दें|दो|जैसे|यानी|मतलब",
    before_postcode=f"(?:{_PLACES}),? ?(?:[-–] ?)?|, (?:{_LETTER_NAME} ?){{2}},? ",
    before_pin_code=f"{WORD_START}(?!(?:{_BEFORE_COUNT}) )[{DEVANAGARI}]{{3,20}},? (?:[-–] )?",
    before_clock="(?:सुबह|सवेरे|तड़के|प्रातः|दोपहर|शाम|सायं|रात|रात्रि|समय)(?: को| के| में)? ",
    conjunctions="और|लेकिन|कि|क्योंकि|जो|तो|या|मगर|जबकि",
    clause_openers="और|लेकिन|क्योंकि|जो|मगर|जबकि|इसलिए|ताकि",
    unfinished_endings=r"का|की|के|को|में|से|पर|ने|और|कि|डॉ\.",
    speech_verbs="कहकर|कहा",
    chapter_words="अध्याय|पाठ|परिच्छेद",
    part_words="भाग|खंड|खण्ड",
    heading_numbers="एक|दो|तीन|चार|पाँच|पांच|छह|छः|सात|आठ|नौ|दस|ग्यारह|बारह|तेरह|चौदह|पंद्रह|सोलह|सत्रह|अठारह|उन्नीस|बीस",
    lone_headings="भूमिका|प्रस्तावना|उपसंहार|परिशिष्ट",
    contents_titles="विषय[- ]?सूची|अनुक्रम(?:णिका)?",
    extra_titles="संदर्भ(?:[- ]सूची)?|टिप्पणियाँ|कॉपीराइट",
    list_titles="(?:शब्द|नाम|चित्र)[- ]?(?:सूची|अनुक्रमणिका)",
    dialogue_verbs="कहा|कहकर|पूछा|बोला|बोली|बोले|चिल्लाया|चिल्लाई|पुकारा",
)

_SENTENCES = Sentences(
    evaluation=(
        "आज सुबह मौसम बहुत अच्छा था, इसलिए हम सब नदी के किनारे घूमने गए।",
        "मेरी बहन ने कल बाज़ार से एक नई किताब खरीदी और रात भर पढ़ती रही।",
        "अगर आपके पास समय हो, तो शाम को हमारे घर चाय पीने आइए।",
    ),
    golden_prompt="हर आवाज़ की अपनी एक अलग पहचान होती है।",
    demo=(
        "बच्चे मैदान में पतंग उड़ा रहे हैं।",
        "क्या आप मुझे स्टेशन का रास्ता बताएँगे?",
        "बारिश के बाद हवा ठंडी हो गई।",
        "दादी ने हमें एक पुरानी कहानी सुनाई।",
        "कल सुबह हम जल्दी निकलेंगे।",
        "इस दुकान की मिठाई बहुत मशहूर है।",
    ),
    voice_preview="मेरी आवाज़ ऐसी है। आप जो भी लिखेंगे, वह इसी आवाज़ में सुनाई देगा।",
    every_sound=(
        "एक छोटे से गाँव में दो भाई रहते थे, जो हर सुबह खेत पर काम करने जाते थे। "
        "उनकी माँ ने पूछा कि शाम को घर लौटकर क्या तुम फल और दूध लाओगे? "
        "बड़ा लड़का ज़ोर से हँसा और बोला, ठीक है, यह भी हो जाएगा।"
    ),
    passage=PASSAGE,
    prompts=PROMPTS,
)

_COLON_FOR_VISARGA = f"(?:(?<=अत)|(?<=पुन)|(?<=(?<![{DEVANAGARI}])छ)|(?<=प्रात|प्राय|क्रमश)|(?<=मुख्यत)):|(?<=दु|नि):(?=[क-ह])"
_VISARGA_FOR_COLON = f"(?<=[ीें])ः(?![{DEVANAGARI}])"

_GRAMMAR_WORDS = "है हैं हूँ हूं हो था थी थे का की के को में से पर ने और नहीं करो करें बजे"
_ALPHABET = "".join(char for char in map(chr, range(0x901, 0x94E)) if unicodedata.category(char)[0] in "LM")


def _read_abbreviation(match: Match, context: Context) -> str:
    return _ABBREVIATIONS[match["short"].replace("॰", ".")]


def _read_initials(match: Match, context: Context) -> str:
    return " ".join(re.findall(r"[^.॰ ]+", match.group()))


_ABBREVIATION_RULES = (
    Rule(rf"(?P<short>{_ABBREVIATION_FORMS})(?:॰|\.(?!$)|(?=\.)|(?<=डॉ)(?= ))", _read_abbreviation),
    Rule(r"^ले[.॰](?= )", lambda match, context: "लेफ़्टिनेंट"),  # Elsewhere it is a verb that ends a sentence.
    Rule(r"(?<=\d )ई(?:॰|\.(?!$)|(?=\.))", lambda match, context: "ईस्वी"),
    Rule(rf"(?:{_INITIALS})(?:॰|\.(?!$))?", _read_initials),
)


def _repair_visarga(text: TrackedText) -> TrackedText:
    """Correct a colon that was typed for a visarga, and the reverse."""
    return text.replace(_COLON_FOR_VISARGA, "ः").replace(_VISARGA_FOR_COLON, ":")


HINDI = Language(
    code="hi",
    name="Hindi",
    native_name="हिंदी",
    script=DEVANAGARI_SCRIPT,
    aliases=("hin", "हिन्दी"),
    marker_words=frozenset(_GRAMMAR_WORDS.split()),
    is_ordinary_word=is_common_word,
    rules=Rules(
        numbers=NUMBERS,
        words=WORDS,
        cues=_CUES,
        dates=DATES,
        money=MONEY,
        units=UNITS,
        say_time=say_time,
        own_rules={"times": TIME_RULES, "marked numerals": ORDINAL_RULES, "abbreviations": _ABBREVIATION_RULES},
        repair_typing=_repair_visarga,
        find_romanised=find_romanised,
    ),
    phonemiser=PHONEMISER,
    english_accent="indian",
    alphabet=_ALPHABET,
    letters_per_s=10.5,
    voices=("hindi-female", "hindi-male"),
    sentences=_SENTENCES,
    recognition=Recognition(
        whisper="small",
        unfit_whispers=("tiny", "base"),  # They answer in Urdu script, or with noise.
        mistaken_for=("ur",),
        max_tokens_per_s=26,  # Whisper spends several tokens on a Devanagari letter.
        min_fit=0.4,  # Right transcripts mostly fit above 0.44, and wrong ones below 0.36.
    ),
)
