"""`CodeGymText-v1`."""

import re
import string
from typing import Any

from gymnasium.spaces import Text

from codegym.env.env import Info
from codegym.env.features import Observation
from codegym.env.narration import Narrator, spelled
from codegym.env.spaces import SharedText
from codegym.env.view import View
from codegym.search import ROOT, STOP, Action
from codegym.search.moves import SUBMIT
from codegym.search.settings import SettingsError

UNREADABLE = Action(-1, SUBMIT)
"""There is no such node, so it is masked."""
MAX_ACTION_CHARACTERS = 1000

_DECORATION = string.whitespace + "`*\"'>-."
_LABEL = re.compile(r"action\W*:", re.IGNORECASE)
_ACTION = re.compile(
    r"(?P<move>\S.*?)(?:\s+(?:on\s+)?(?:node\s+)?(?P<node>[0-9]{1,9}))?",
    re.IGNORECASE,
)


class CodeGymTextEnv(View[str, str]):
    """`CodeGym-v1`, with the same arguments, reward, end and `info`, for a language model to play.

    Observation: the problem, the budget, the models' prices, the tree, some of its programs, and the legal
    actions. The space has ASCII and the characters of the problems' statements; any other is escaped.

    Action: text whose last line is one of `legal_actions`, such as "repair@gpt-4o 3", "submit 3" or "stop".
    Any other text is a masked action.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._narrator = narrator = Narrator(self.tree_env.setup)
        self._operators = {name.lower(): name for name in (*self.tree_env.operators, SUBMIT, STOP.operator)}
        self.observation_space = SharedText(narrator.max_length, charset=narrator.characters)
        self.action_space = Text(MAX_ACTION_CHARACTERS, min_length=0, charset=narrator.characters)

    @property
    def legal_actions(self) -> list[str]:
        return list(map(spelled, self.state.legal_actions))

    def decode(self, action: str) -> Action:
        """Case, Markdown and a leading "Action:" are overlooked. With no node, a move is on the root."""
        if not isinstance(action, str):
            raise SettingsError(f"The action is {action!r}; it must be text, such as 'submit 1'.")
        last = action.strip(_DECORATION).rpartition("\n")[2]
        line = _LABEL.split(last)[-1].strip(_DECORATION) if len(last) <= MAX_ACTION_CHARACTERS else ""
        if not (read := _ACTION.fullmatch(" ".join(line.split()))):
            return UNREADABLE
        operator, at, model = read["move"].partition("@")
        if operator not in self._operators.values():
            operator = self._operators.get(operator.lower(), "")
        meant = Action(int(read["node"] or ROOT), operator + at + model)
        if meant.operator == SUBMIT and read["node"] is None:
            return STOP  # and not the empty root
        try:
            return self.tree_env.decode(self.tree_env.encode(meant))
        except SettingsError:
            return UNREADABLE

    def _seen(self, observation: Observation, info: Info) -> str:
        return self._narrator.told(self.tree_env.state, info["masked"])
