"""The Hindi words that show how a figure or a break is meant."""

from engine.text.languages.cues import Cues
from engine.text.scripts import WORD_END

CUES = Cues(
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
    conjunctions="और|लेकिन|कि|क्योंकि|जो|तो|या|मगर|जबकि",
    clause_openers="और|लेकिन|क्योंकि|जो|मगर|जबकि|इसलिए|ताकि",
    unfinished_endings=r"का|की|के|को|में|से|पर|ने|और|कि|डॉ\.",
    speech_verbs="कहकर|कहा",
)
