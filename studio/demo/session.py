"""What one visitor of the demo has made."""

from dataclasses import dataclass, field

from engine.errors import SwaraError
from engine.models.record import BuiltInVoice
from engine.models.registry import model_named
from engine.models.voice import Voice
from engine.storage.workspace import check_name, name_key
from studio.widgets.safety.ticks import HOW_TO_REPLACE

_MAX_VOICES = 5


@dataclass
class Session:
    voices: dict[str, Voice] = field(default_factory=dict)
    recordings: dict[str, str | None] = field(default_factory=dict)  # Each voice's, as a file.
    takes: list[str] = field(default_factory=list)  # As HTML, the newest first.

    def saved_name(self, name: str | None) -> str | None:
        """Return the name of the visitor's voice that `name` stands for, in any letter case, if there is one."""
        return next((own for own in self.voices if name_key(own) == name_key(name or "")), None)

    def check_new_name(self, name: str, replace: bool) -> str:
        """Return the name that a new voice would be kept under."""
        name = check_name(name, "voice")
        taken = self.saved_name(name)
        if name_key(name) in starting_voices():
            raise SwaraError(f"{name!r} is the name of a starting voice. Choose another name.")
        if taken and not replace:
            raise SwaraError(
                f"There is already a voice called {taken!r}. Choose another name, or {HOW_TO_REPLACE} to replace it."
            )
        if not taken and len(self.voices) >= _MAX_VOICES:
            raise SwaraError(f"The demo keeps {_MAX_VOICES} voices. To replace one of yours, give its name.")
        return taken or name

    def find_voice(self, name: str) -> Voice:
        if name in self.voices:
            return self.voices[name]
        starting = starting_voices()
        if name not in starting:
            raise SwaraError("That voice has expired. Clone it again.")
        return starting[name].load()


def starting_voices() -> dict[str, BuiltInVoice]:
    return {voice.name: voice for voice in model_named(None).built_in_voices() if voice.origin == "starting"}
