"""Packages that only some features need, and that the user installs when they want one."""

import importlib
import importlib.util
import warnings
from dataclasses import dataclass

from engine.errors import SwaraError


@dataclass(frozen=True)
class Extra:
    """An optional package."""

    module: str
    requirement: str  # As its requirements file has it.

    @property
    def install_command(self) -> str:
        return f'python -m pip install "{self.requirement}"'

    def is_installed(self) -> bool:
        """Return whether the package is there, without the wait for its import."""
        return importlib.util.find_spec(self.module) is not None

    def require(self, feature: str) -> None:
        """Import the package, or say how to install it for `feature`."""
        import torch

        num_threads = torch.get_num_threads()
        try:
            with warnings.catch_warnings(action="ignore"):  # Such as pydub's about FFmpeg, which is not needed.
                importlib.import_module(self.module)
        except ImportError as error:
            raise SwaraError(f"{feature} needs a package that is missing: run `{self.install_command}`.") from error
        if torch.get_num_threads() != num_threads:  # Importing pocket-tts holds the whole process to one thread.
            torch.set_num_threads(num_threads)
