"""How far a run has come, as its checkpoints store it."""

import secrets
from dataclasses import dataclass, field

from engine.corpus.loading.sampler import Position


@dataclass
class TrainerState:
    """With the weights and optimisers, this is all that the next step depends on. The fields' names are stored."""

    run_id: str = field(default_factory=lambda: secrets.token_hex(4))
    step: int = 0
    position: Position = field(default_factory=Position)
    elapsed_s: float = 0.0
    first_loss: float | None = None
    best_loss: float | None = None
