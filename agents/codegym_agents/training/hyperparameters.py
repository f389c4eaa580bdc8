"""What steers training. Apart from the trainer, so that `--help` needs no PyTorch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from codegym.search.settings import SettingsError

FOR_V0 = {
    "steps": 200_000,
    "round_steps": 10_240,
    "learning_rate": 0.003,
    "weight_decay": 0.3,
    "entropy": 0.05,
}
FOR_V1 = {
    "round_steps": 100_000,
    "learning_rate": 0.03,
    "weight_decay": 0.05,
    "entropy": 0.0002,
}

# For each env. Where tests are held out, episodes are longer and there is more to learn.
V1_STEPS, V1_STEPS_WITH_HELD_OUT_TESTS = 400_000, 1_000_000


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """Those that are not given take the default for the env."""

    steps: int | None = None
    """Env steps in all. Raising it goes on with a finished run."""
    round_steps: int | None = None
    """Steps between checkpoints."""
    learning_rate: float | None = None
    """AdamW's."""
    weight_decay: float | None = None
    """AdamW's. Without it, a policy goes on to learn its training problems by heart."""
    entropy: float | None = None
    """The weight of the entropy bonus. With too little, a policy unlearns `stop` before it finds a use."""
    hidden: int = 32
    """Units in each layer."""
    validation_repeats: int = 8
    """On v0, the episodes on each validation problem."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name in ("entropy", "weight_decay")
            if value is not None and not (0 < value < math.inf or (may_be_zero and value == 0)):
                raise SettingsError(
                    f"{name} is {value}; it must be {'at least' if may_be_zero else 'above'} 0."
                )

    def filled(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {**defaults, **given}
