"""The record of English, with its sample sentences, its cues and the rule for stammers.

Its abbreviations, addresses and codes are read in English in any text.
"""

import re
import string

from engine.text.languages.en import numbers
from engine.text.languages.en.abbreviations import ABBREVIATION_RULES
from engine.text.languages.en.addresses import ADDRESS_RULES, ALPHANUMERIC_RULES, PHONE_RULES
from engine.text.languages.en.phonemes import PHONEMISER
from engine.text.languages.en.prompts import PASSAGE, PROMPTS
from engine.text.languages.en.pronouncing.lexicon import is_everyday_word
from engine.text.languages.en.vocabulary import MONEY, OLD_MONEY_RULES, UNITS
from engine.text.languages.record import Language, Recognition, Sentences
from engine.text.languages.rules import Context, Cues, Match, Rule, Rules
from engine.text.scripts import LATIN_SCRIPT, WORD_END

_SENTENCES = Sentences(
    evaluation=(
        "The morning train was late again, so we walked along the river and talked about the summer.",
        "Please bring a warm jacket, because the weather in the mountains can change very quickly.",
        "She opened the old wooden box and found a letter that nobody had read for many years.",
    ),
    golden_prompt="Each voice should sound like its owner, even on a busy day.",
    demo=(
        "The ferry leaves at dawn, whatever the weather.",
        "Could you pass me the blue folder?",
        "Nobody expected the garden to grow so fast.",
        "We counted the stars until we fell asleep.",
        "A good recording needs a quiet room.",
        "He fixed the old radio with a piece of wire.",
    ),
    voice_preview="This is how I sound. Give me anything to read, and I will say it for you.",
    every_sound=(
        "A young judge should always choose his words with care, and measure their effect. "
        "But how can you enjoy a good book, if five or six people are talking in the same room? "
        "I thought of my father's garden, just over the hill."
    ),
    passage=PASSAGE,
    prompts=PROMPTS,
)


_US_STATES = (
    "Alabama|Alaska|Arizona|Arkansas|California|Colorado|Connecticut|Delaware|Florida|Georgia|Hawaii|Idaho|Illinois"
    "|Indiana|Iowa|Kansas|Kentucky|Louisiana|Maine|Maryland|Massachusetts|Michigan|Minnesota|Mississippi|Missouri"
    "|Montana|Nebraska|Nevada|Hampshire|Jersey|Mexico|York|Carolina|Dakota|Ohio|Oklahoma|Oregon|Pennsylvania"
    "|Rhode Island|Tennessee|Texas|Utah|Vermont|Virginia|Washington|Wisconsin|Wyoming|CA|NY|TX|FL|NJ|DC|WA|IL"
)
_INDIAN_PLACES = (
    "Pradesh|Assam|Bihar|Chhattisgarh|Goa|Gujarat|Haryana|Jharkhand|Karnataka|Kerala|Maharashtra|Manipur|Meghalaya"
    "|Mizoram|Nagaland|Odisha|Punjab|Rajasthan|Sikkim|Nadu|Telangana|Tripura|Uttarakhand|Bengal|Kashmir|Delhi|Mumbai"
    "|Kolkata|Chennai|Bengaluru|Bangalore|Hyderabad|Pune|Jaipur|Lucknow|Ahmedabad|Chandigarh|Noida|Gurugram|India"
)

_CUES = Cues(
    before_year=r"(?i:\b(?:in|since|until|till|year|circa|the|early|late|mid|ad|fy|copyright)[ -]|© ?)",
    after_year=rf"(?: (?:to|and|or|until) \d{{1,4}})? ?(?:A\.?D|B\.?C|B?CE){WORD_END}",
    before_decade=r"(?i:\b(?:the|his|her|their|my|our|your|early|late|mid|and|or)[ -]|0s(?:, |[-–]))",
    before_score=r"(?i:\b(?:rated?|rating|scored?|got|gave it|give it|marks)(?: is| of| an?|:)? )",
    before_version=r"(?i:\b(?:version|release|python|ios|macos|android|section) )",
    after_indian_number="(?i: (?:lakh|crore))",
    before_adjective=r"\b[Aa]n? ",
    before_range=r"(?i:\bbetween )",
    after_millions=" (?:users|people|views|followers|subscribers|downloads|copies|customers|jobs)",
    after_large_count=r" (?:[a-z]+s|people)\b",
    numeral_labels=(
        r"Chapter|Part|Volume|Vol\.|Book|Act|Scene|Section|Article|Phase|Stage|Type|Class|Grade|Level|Tier|Title"
        "|Schedule|Episode|Appendix|Table|Figure|War|Bowl|Mark"
    ),
    before_roman_one=r"(?i:\b(?:world war|^chapter|^part) )",
    before_pronoun="Mark ",
    rate_words="hour|day|night|week|month|year|person|user|unit|lit(?:er|re)|kilo",
    before_day=r"(?i:\b(?:on|dated?|due|until):? )",
    before_non_date=r"(?i:\bversion )",
    after_hour=r" ?[ap]\.?m\b",
    before_clock=r"(?i:\bat )",
    before_ratio=r"(?i:\b(?:ratio|scale|odds)(?: of| is)? )",
    after_ratio=" ratio",
    code_names=(
        "(?i:otp|pin|pincode|passcode|password|code|cvv|zip|pnr|id|aadhaa?r|a/c|ext|extension|phone|mobile|tel|helpline"
        "|(?:account|card|order|ticket|reference|ref|tracking|serial|train|flight|policy|invoice|contact) (?:number|no)"
        "|ending(?: in| with)?)"
    ),
    code_links=r"(?i:is|was|number|no|for \w+)",
    code_owners="is (?:your|the)",
    call_words=r"(?i:call|dial)(?: \w+ (?:on|at))?",
    after_count=" (?:times|people|lines|users|customers)",
    headings=(
        "chapter|part|book|volume|act|scene|section|episode|step|lesson|rule|figure|table|prologue|epilogue|note|ps"
        r"|p\.s\.|warning|tip|example|title|subject|date|time|setting|summary|source"
    ),
    clause_words=(
        "said|says|asked|asks|replied|answered|added|wrote|writes|reads?|thought|told|shouted|whispered|cried|explained"
        "|is|are|was|were|has|have|had|i|he|she|it|we|they|you|this|these|follows|here|there|then|for"
    ),
    sound_words=(
        "(?:laugh|sigh|cough|gasp|whisper|shout|chuckl|cheer|groan|grunt|scream|giggl|sniffl|sniff|sneez|scoff|pant|moan"
        "|mumbl|mutter|murmur|stammer|stutter|whimper|whistl|yawn|snor|exhal|inhal|applaud|beep|buzz|knock|rumbl|creak"
        "|bark|growl|chatter|sobb?|clapp?|humm?|slamm?)(?:e|s|es|ed|ing)?"
        "|laughter|music|applause|silence|inaudible|indistinct(?:ly)?|unintelligible|crosstalk|throat|cries|crying"
        "|gunshots?|footsteps|ringing|singing"
    ),
    speaker_words="(?:wo)?m[ae]n|boy|girl|child|all|both|narrator|announcer|reporter|host|voice|crowd|tv|radio|video|phone",
    colon_openers=(
        "listen|look|remember|wait|see|well|now|so|okay|ok|yes|no|first|second|third|next|finally|lastly|however|also"
        "|again|question|answer|problem|result|rule|fact|important|attention|caution|danger|update|imagine|consider"
        "|think|warning|note|careful|bonus|spoiler|correction|reminder|hint|news|thing|things|truth|plan|goal|reason"
        "|today|later|after|plus|check|watch|stop|guess|say|says|said|point|idea|cost|price|total|score|never|ever|or"
    ),
    before_postcode=rf"(?:, [A-Z]{{2}}|\b(?:{_US_STATES}|{_INDIAN_PLACES})),? (?:[-–] )?|\b(?:{_INDIAN_PLACES})[-–]",
    before_pin_code=r"[a-z,] (?!Total|Population)[A-Z][a-z]+,? (?:[-–] )?",
    conjunctions="and|but|or|because|which|who|that|when|while|so|if",
    clause_openers="and|but|or|because|which|who|whose|when|where|while|whereas|although|unless|until|if",
    unfinished_endings=r"(?i:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|is|was|mrs?\.|ms\.|dr\.)",
    always_capital="I",
    chapter_words="chapter|stave|canto|act|letter",
    part_words="part|book|volume",
    heading_numbers=(
        "the|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
        "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|first|second|third|[a-z]{3,9}th|last"
    ),
    lone_headings="prologue|epilogue|preface|foreword|afterword|introduction|interlude|acknowledge?ments|appendix",
    contents_titles="(?:table of )?contents",
    extra_titles=(
        "(?:general )?index|(?:end|foot)? ?notes|references|bibliography|works cited|copyright(?: page| notice)?"
        "|cover|(?:half[- ]?)?title ?page"
        "|colophon|imprint|uncopyright|list of (?:[a-z-]+ )?(?:figures|tables|illustrations|plates|maps)|also by .*"
        "|.*project gutenberg.* licen[sc]e|transcriber['’]?s['’]? notes?"
    ),
    list_titles="(?:[a-z]+ ){0,2}ind(?:ex|exes|ices)(?: (?:of|to) .*)?|(?:[a-z-]+ )?(?:illustrations|plates|figures)",
    dialogue_verbs=(
        "said|says|asks?|asked|cried|shouted|called|yelled|screamed|whispered|muttered|murmured|replied|answered"
        "|exclaimed|demanded|wondered|added|repeated|snapped|gasped|inquired|enquired|thought|insisted|begged"
    ),
)


# Compounds that only look like a stammer.
_NOT_STAMMERS = re.compile(
    r"(?i)b-b(?:oy|all)s?|d-day|t-tests?|p-p|s-s(?:haped|ection)|c-c(?:lamp|lass|lef)s?|[a-z]-(?:shaped|side|type)"
)
# The sound that a word starts with, where its first letter alone would give another.
_ONSETS = {
    "c(?=[eiy])": "s",
    "ch": "ch",
    "c|q": "k",
    "ph": "f",
    "sh": "sh",
    "th": "th",
    "kn|gn": "n",
    "wr": "r",
    "who": "h",
    "x": "z",
}


def _is_stammer(match: Match) -> bool:
    starts = match["starts"].lower().split("-")[:-1]
    word = match["word"].lower()
    if not all(word.startswith(start) for start in starts) or _NOT_STAMMERS.fullmatch(match.group()):
        return False
    if len(starts) > 1:
        return len(word) > len(starts[-1])
    return len(word) > len(starts[0]) and not re.search("[aeiou]", starts[0])  # "re-read" and "e-edition" are words.


def _read_stammer(match: Match, context: Context) -> str:
    """Say a stammer as sounds, and not as the names of letters: "w-w-what" is "wuh wuh what"."""
    starts = match["starts"].lower().split("-")[:-1]
    word = match["word"].lower()
    onset = next((sound for letters, sound in _ONSETS.items() if re.match(letters, word)), word[0])
    sound = "uh" if onset in "aeiou" else f"{onset}uh"
    return " ".join([*[sound] * len(starts), word])


_STAMMER_RULES = (
    Rule(
        r"(?<![\w-])(?P<starts>(?:[A-Za-z]{1,3}-){1,6})(?P<word>[A-Za-z]{2,20}(?:'[a-z]{1,2})?)(?![\w-])",
        _read_stammer,
        _is_stammer,
    ),
)


ENGLISH = Language(
    code="en",
    name="English",
    native_name="English",
    script=LATIN_SCRIPT,
    aliases=("eng", "अंग्रेज़ी", "अंग्रेजी"),
    is_ordinary_word=is_everyday_word,
    rules=Rules(
        numbers=numbers.NUMBERS,
        cues=_CUES,
        dates=numbers.DATES,
        money=MONEY,
        units=UNITS,
        say_time=numbers.say_time,
        own_rules={
            "addresses": (*ADDRESS_RULES, *_STAMMER_RULES),
            "money": OLD_MONEY_RULES,
            "phones": PHONE_RULES,
            "marked numerals": numbers.ORDINAL_RULES,
            "codes": ALPHANUMERIC_RULES,
            "roman numerals": numbers.RULER_RULES,
            "abbreviations": (*numbers.SHORT_MONTH_RULES, *ABBREVIATION_RULES),
            "symbols": (*numbers.WEEKDAY_RANGE_RULES, *numbers.POWER_RULES),
        },
    ),
    phonemiser=PHONEMISER,
    alphabet=string.ascii_lowercase + "'",
    voices=("american-female", "british-male"),
    sentences=_SENTENCES,
    recognition=Recognition(whisper="base", max_tokens_per_s=9, min_fit=0.55),
)
