"""English texts that Swara speaks of its own accord."""

from engine.text.languages.record import Sentences

SENTENCES = Sentences(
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
)
