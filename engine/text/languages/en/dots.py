"""Whether the dot of an English abbreviation also ends its sentence."""

_GAP = r"[\"'”)\]]{0,3} [\"'“(\[]{0,3}"
_BLOCK_END = r"[\"'”)\]]{0,3}$"
_OPENERS = (
    "The|An|He|She|It|We|They|You|This|That|These|Those|There|Then|But|And|So|In|On|At|If|When|What|Why|How|Who|Where"
    "|His|Her|Its|Our|Their|My|Your|Now|Please|However|After|Yes|Is|Are|Was|Did|Do|Let|Many|Most|Some|All|Not|Thanks"
)
_CALENDAR_WORDS = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific|Central|[A-Z]{1,3}T|UTC)\b"

# An abbreviation takes its dot with one of these. A dot that is left behind ends the sentence.
DOT_UNLESS_CAPITAL = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?!{_CALENDAR_WORDS})[A-Z]))?"
DOT_UNLESS_OPENER = rf"(?:\.(?!\.|{_BLOCK_END}|{_GAP}(?:(?:{_OPENERS})\b|A [a-z]|I[ '])))?"
