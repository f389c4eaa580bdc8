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
    """AdamW's."""
    weight_decay: float = 0.3
    """AdamW's. Without it, a policy goes on to learn its training problems by heart."""
    entropy: float = 0.05
    """The weight of the entropy bonus. With too little, a policy unlearns `stop` before it finds a use."""
    hidden: int = 32
    """Units in each layer."""
    validation_repeats: int = 8
    """Episodes on each validation problem."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name in ("entropy", "weight_decay")
            if not (0 < value < math.inf or (may_be_zero and value == 0)):
                raise SettingsError(
                    f"{name} is {value}; it must be {'at least' if may_be_zero else 'above'} 0."
                )
