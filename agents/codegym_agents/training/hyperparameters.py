"""What steers training. Apart from the trainer, so that `--help` needs no PyTorch."""

import math
from dataclasses import dataclass

from codegym.search.settings import SettingsError


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    steps: int = 200_000
    """Env steps in all. Raising it goes on with a finished run."""
    round_steps: int = 10_240
    """Steps between validations and checkpoints."""
    learning_rate: float = 0.003
    """Adam's."""
    entropy: float = 0.05
    """The weight of the entropy bonus. With too little, a policy unlearns `stop` before it finds a use."""
    hidden: int = 32
    """Units in each layer."""
    validation_repeats: int = 8
    """Episodes on each validation problem."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < math.inf and (name, value) != ("entropy", 0):
                raise SettingsError(f"{name} is {value}; it must be more than 0.")
