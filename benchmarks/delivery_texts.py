"""The texts that `benchmarks.delivery` speaks."""

COMMA_SENTENCES = (
    "When the rain stopped, we went outside.",
    "After dinner, she read the paper.",
    "If you are ready, we can begin.",
    "He called twice, but nobody answered.",
    "Well, that was a surprise.",
    "The road was narrow, so we drove slowly.",
    "Thank you, my friend.",
    "By noon, the market was empty.",
    "She smiled, and he looked away.",
    "However, the plan did not work.",
    "Take a seat, please.",
    "It was a long, cold winter.",
    "Before you leave, close the window.",
    "Yes, I remember him.",
    "The soup was hot, although it had no taste.",
    "On Monday, the shop is closed.",
    "We lost the match, as usual.",
    "First, wash the rice.",
    "अगर समय हो, तो घर आइए।",
    "बारिश रुकी, और हम बाहर गए।",
)

# Each phrase, with a pattern for the letters that its last sound may be spelled in.
_VOWEL = "[aeiouy][hw]?"
_NASAL = "[mn]g?e?"
SHORT_PHRASES = {
    "Good morning.": _NASAL,
    "Well done.": _NASAL,
    "Yes.": "s",
    "No.": _VOWEL,
    "Hello.": _VOWEL,
    "Thank you.": _VOWEL,
    "Good night.": "te?",
    "Come in.": _NASAL,
    "Goodbye.": _VOWEL,
    "Not now.": _VOWEL,
    "Why?": _VOWEL,
    "Welcome home.": _NASAL,
    "I see.": _VOWEL,
    "Come back!": "k",
    "Of course.": "se?",
    "Sorry.": _VOWEL,
    "Very well.": "l",
    "Try again": _NASAL,
    "Stop.": "p",
    "Good evening.": _NASAL,
    "Over here.": f"re?|{_VOWEL}",
    "Very good.": "d",
    "Really?": _VOWEL,
    "One.": _NASAL,
    "नमस्ते।": _VOWEL,
    "ठीक है।": _VOWEL,
    "हाँ।": f"{_VOWEL}|{_NASAL}",
    "नहीं।": f"{_VOWEL}|{_NASAL}",
    "शुक्रिया।": f"r|{_VOWEL}",
    "राम राम।": _NASAL,
}
# Their last sound is a fricative or the burst of a stop.
ENDING_IN_NOISE = {"Yes.", "Good night.", "Come back!", "Of course.", "Stop.", "Very good."}

ACCENT_PASSAGE = (
    "My father kept a small boat in the harbour, and every year we sailed north before the first storms. "
    "It was hard work, but nothing ever felt better."
)
