"""What steers training. Apart from the trainer, so that `--help` needs no PyTorch."""

import math
from dataclasses import dataclass

from codegym.search.settings import SettingsError


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    steps: int | None = None
    """Env steps in all. Raising it goes on with a finished run. By default 150,000 for each env, or ten
    times that where tests are held out."""
    round_steps: int = 50_000
    """Steps between checkpoints."""
    learning_rate: float = 0.02
    """AdamW's. At half of this, a policy may not learn to weigh agreement where tests are held out."""
    weight_decay: float = 0.05
    """AdamW's. Without it, a policy goes on to learn its training problems by heart."""
    entropy: float = 0.0002
    """The weight of the entropy bonus."""
    hidden: int = 32
    """Units in each layer."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name in ("entropy", "weight_decay")
            if value is not None and not (0 < value < math.inf or (may_be_zero and value == 0)):
                raise SettingsError(
                    f"{name} is {value}; it must be {'at least' if may_be_zero else 'above'} 0."
                )
