"""Noticing Hindi in Latin letters, which is read as English."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.text.quoting import quoted
from engine.text.scripts import LATIN_SCRIPT

if TYPE_CHECKING:
    from engine.text.prepare import Chunk

# Common Hindi words whose Latin spelling is no English word.
_ROMANISED_HINDI = re.compile(
    "hai|hain|hoon|hun|tha|thi|ka|ki|ke|ko|se|ne|mein|mai|aur|nahi|nahin|kya|kyun|kyon|kaise|kaisa|kaisi|kahan|kab"
    "|kaun|kal|aaj|abhi|yaar|bhai|aap|aapka|aapki|tum|tumhara|mera|meri|mujhe|tujhe|hum|yeh|woh|wo|bahut|bohot|accha"
    "|achha|acha|theek|thik|chalo|karo|karna|karte|raha|rahi|rahe|gaya|gayi|hoga|hogi|milte|namaste|dhanyavad"
    "|shukriya|haan|ji|bhi|kuch|lekin|naam|ghar|khana|pyaar|dost|wala|wali"
)


def warn_of_romanised(chunks: Sequence["Chunk"], is_chosen: bool) -> str | None:
    """Return a warning if Hindi was chosen for a text in Latin letters, or if a chunk seems to be romanised."""
    has_devanagari = any(re.search("[\u0904-\u0939]", chunk.written) for chunk in chunks)
    if is_chosen and not has_devanagari and any(re.search("[A-Za-z]{2}", chunk.spoken) for chunk in chunks):
        return (
            "Hindi was chosen, but the text is in Latin letters. Romanised Hindi is read as English. "
            "Write it in Devanagari."
        )
    for chunk in chunks:
        if _looks_romanised(chunk.spoken):
            start = quoted(chunk.written)
            return f"{start} looks like romanised Hindi, which is read as English. Write it in Devanagari."
    return None


def _looks_romanised(text: str) -> bool:
    words = LATIN_SCRIPT.find_words(text)
    num_hindi = sum(1 for word in words if _ROMANISED_HINDI.fullmatch(word.lower()))
    return num_hindi >= 2 and num_hindi >= len(words) / 4
