"""The shape of a window from a long recording. It is apart from the reader, so that flags load no torch."""

from dataclasses import asdict, dataclass

from engine.runtime.settings import check_values, setting

ENCODERS = ("mel", "codec", "wav2vec2")  # What the loader benchmark can put after the loader.


@dataclass(frozen=True)
class WindowOptions:
    """How windows are cut. Flags and form fields are made from it."""

    target_s: float = setting(30.0, "the length of a target", low=0.5, high=600)
    context_s: float = setting(30.0, "the length of the context before it", high=600)
    context_share: float = setting(0.5, "how often a target has context, where there is room", high=1)
    text_dropout: float = setting(0.1, "how often the text is left out", high=1)
    max_tokens: int = setting(1536, "the most tokens of text", low=1)

    def __post_init__(self) -> None:
        check_values(WindowOptions, asdict(self), "The window")
