"""A rough part of speech for a word, from a few closed lists and its ending."""

import functools

_LISTS = {
    "article": "a an the every each another no",
    "possessive": "my your his its our their whose",
    "her": "her",
    "demonstrative": "this these those some any many several such both all more most other few much",
    "that": "that",
    "relative": "which who",
    "subject": "i we they",
    "singular subject": "he she",
    "subject or object": "you it",
    "object": "me him us them himself herself itself themselves myself yourself ourselves",
    "indefinite": "everything something anything nothing everyone someone anyone nobody everybody somebody",
    "modal": (
        "will would can could may might shall should must do does did don't doesn't didn't won't wouldn't can't "
        "cannot couldn't shouldn't i'll you'll he'll she'll we'll they'll let's please"
    ),
    "be": "is are am be being isn't aren't it's he's she's i'm we're they're you're",
    "was": "was were been wasn't weren't",
    "have": "have has had having haven't hasn't hadn't i've we've you've they've",
    "to": "to",
    "of": "of",
    "preposition": (
        "in on at by for from with without into onto upon about against between among during through under over after "
        "before within across towards toward despite via per near"
    ),
    "particle": "up down out off away back around together",
    "conjunction": "and or but nor",
    "subordinator": "when while if because although though since as until unless where how why what whether than so",
    "adverb": (
        "not never also often still always then now just even ever sometimes already once later first further soon "
        "only again thus therefore better seldom"
    ),
    "degree": "very too quite rather fairly extremely highly less",
    "causative": "let lets help helps helped make makes",
    "number": (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million"
    ),
    "adjective": (
        "new old good great high low large small big long short major main own same full little best last next early "
        "late young strong heavy deep single second third"
    ),
    "past": (
        "said went came took made gave saw sat stood found thought knew told got began became wrote ran left held felt "
        "kept brought fell won led sent built spoke met lay"
    ),
    "people": "people men women children police",
}
_CLASSES = {word: name for name, words in _LISTS.items() for word in words.split()}
_ENDINGS = {
    "genitive": ("'s",),
    "adverb": ("ly",),
    "past": ("ed",),
    "gerund": ("ing",),
    "adjective": ("al", "ic", "ive", "ous", "ful", "less", "ble", "ary", "ish", "est"),
    "noun": ("ion", "ment", "ness", "ity", "ance", "ence", "ship", "ism", "ist", "ss"),
    "plural": ("s",),
}


@functools.lru_cache(maxsize=20_000)
def word_class(word: str) -> str:
    """Return the class of a word. A mark is its own class."""
    lower = word.lower()
    if lower in _CLASSES:
        return _CLASSES[lower]
    if word[0].isdigit():
        return "number"
    if not word[0].isalpha():
        return word
    if word[0].isupper() and not lower.endswith("'s"):
        return "name"
    for name, endings in _ENDINGS.items():
        if lower.endswith(endings) and len(lower) > 3:
            return name
    return "word"
