"""What is legal, what it costs, when it ends and what it pays.

The rules know no prompt, tape or judge. They use arithmetic in place of branches, so the same lines take the
numbers of one episode or the arrays of a thousand.
"""

import math
from typing import Any

from codegym.search.cost import Budget, Cost
from codegym.search.moves import Moves
from codegym.search.settings import Settings

ENDINGS = ("", "solved", "budget", "tokens", "no action", "stopped")
RUNNING, SOLVED, OUT_OF_BUDGET, OUT_OF_TOKENS, NO_MOVE, STOPPED = range(len(ENDINGS))
MASKED_UNITS = 1


class Rules:
    def __init__(self, settings: Settings, moves: Moves) -> None:
        self.settings, self.moves = settings, moves
        self.budget = Budget(settings.budget, settings.token_cap or math.inf)
        in_samples = settings.budget_unit == "samples"
        self.units = [move.operator.cost(settings) if in_samples else 1 for move in moves.table]
        self.most_units = max(self.units)

    def reason_to_end(self, best_visible: Any, left: Budget, has_move: Any) -> Any:
        """The first of the endings that holds, or RUNNING."""
        reason = (1 - has_move) * NO_MOVE
        reason += (left.tokens <= 0) * (OUT_OF_TOKENS - reason)
        reason += (left.units <= 0) * (OUT_OF_BUDGET - reason)
        return reason + (best_visible == 1) * (SOLVED - reason)

    def ends_unasked(self, reason: Any, holds_out: Any) -> Any:
        """Whether the env's rule submits, though the agent has not."""
        return (reason == SOLVED) & (holds_out == 0)

    def ending(self, reason: Any) -> Any:
        """Of an episode that is over."""
        return reason + (reason == RUNNING) * STOPPED

    def earned(self, is_over: Any, score: Any, best_visible: Any, spent: Cost) -> Any:
        """The return so far. A step is paid its rise. `score` counts once the episode is over."""
        advance = best_visible if self.settings.dense else 0.0
        return is_over * self.worth(score) + (1 - is_over) * advance - self.price_of(spent)

    def worth(self, score: Any) -> Any:
        return (score == 1) * 1.0 if self.settings.all_or_nothing else score

    def price_of(self, cost: Cost) -> Any:
        settings = self.settings
        if not settings.priced:
            return 0.0
        return (
            settings.sample_price * cost.samples
            + settings.token_price * cost.tokens
            + settings.dollar_price * cost.dollars
        )
