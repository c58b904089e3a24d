"""The English words that show how a figure or a break is meant."""

from engine.text.languages.cues import Cues
from engine.text.scripts import WORD_END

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

CUES = Cues(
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
    before_postcode=rf"(?:, [A-Z]{{2}}|\b(?:{_US_STATES}|{_INDIAN_PLACES})),? (?:[-–] )?|\b(?:{_INDIAN_PLACES})[-–]",
    before_pin_code=r"[a-z,] (?!Total|Population)[A-Z][a-z]+,? (?:[-–] )?",
    conjunctions="and|but|or|because|which|who|that|when|while|so|if",
    clause_openers="and|but|or|because|which|who|whose|when|where|while|whereas|although|unless|until|if",
    unfinished_endings=r"(?i:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|is|was|mrs?\.|ms\.|dr\.)",
    always_capital="I",
    chapter_words="chapter|stave|canto",
    part_words="part|book|volume",
    heading_numbers=(
        "the|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
        "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|first|second|third|[a-z]{3,9}th|last"
    ),
    lone_headings="prologue|epilogue|preface|foreword|afterword|introduction|interlude|acknowledge?ments|appendix",
    contents_titles="(?:table of )?contents",
    extra_titles=(
        "index|(?:end|foot)? ?notes|references|bibliography|works cited|copyright(?: page| notice)?|cover|title page"
        "|colophon|imprint|list of (?:figures|tables|illustrations)|also by .*|.*project gutenberg.* licen[sc]e"
    ),
    dialogue_verbs=(
        "said|says|asks?|asked|cried|shouted|called|yelled|screamed|whispered|muttered|murmured|replied|answered"
        "|exclaimed|demanded|wondered|added|repeated|snapped|gasped|inquired|enquired|thought|insisted|begged"
    ),
)
