"""`CodeGymText-v1`."""

import copy
import re
from collections.abc import Iterable
from typing import Any, Self

from gymnasium.spaces import Text

from codegym.env.env import Info
from codegym.env.features import Observation
from codegym.env.narration import Narrator, spelled
from codegym.env.reading import TOOL, readings
from codegym.env.spaces import SharedText
from codegym.env.view import View
from codegym.search import ROOT, STOP, Action
from codegym.search.moves import SUBMIT
from codegym.search.settings import SettingsError

UNREADABLE = Action(-1, SUBMIT)
"""There is no such node, so it is masked."""
MAX_ACTION_CHARACTERS = 1000

_ACTION = re.compile(r"(?P<move>\S.*?)(?:\s+(?:on\s+)?(?:node\s+)?#?(?P<node>[0-9]{1,9}))?", re.IGNORECASE)
_MARKDOWN = re.compile(r"[`*]|\\(?=_)")


class CodeGymTextEnv(View[str, str]):
    """`CodeGym-v1`, with the same arguments, reward, end and `info`, for a language model to play.

    Observation: the problem, the budget, the models' prices, the tree, some of its programs, and the legal
    actions. The space has ASCII and the characters of the problems' statements; any other is escaped.

    Action: text whose last line is one of `legal_actions`, such as "repair@gpt-4o 3", "submit 3" or "stop".
    It may also be in <answer> tags, in a box, or a call of one of `tools`. Any other text is a masked action.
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

    @property
    def tools(self) -> list[dict[str, Any]]:
        """For OpenAI's `tools`. They are the same on every step, and `step` takes a call's arguments."""
        properties = {
            "move": {"type": "string", "enum": [*self.tree_env.moves, STOP.operator]},
            "node": {"type": "integer", "description": "The node to build on or to submit. 0 is the root."},
        }
        parameters = {"type": "object", "properties": properties, "required": [*properties]}
        function = {
            "name": TOOL,
            "description": "Take one of the legal actions, which are listed as MOVE NODE.",
            "parameters": parameters | {"additionalProperties": False},
            "strict": True,
        }
        return [{"type": "function", "function": function}]

    def on(self, problem_ids: Iterable[str]) -> Self:
        """An env on some of the problems, with an episode of its own. It shares this one's tape."""
        part = copy.copy(self)
        part.tree_env, part._np_random = self.tree_env.on(problem_ids), None
        return part

    def decode(self, action: str) -> Action:
        """Case, Markdown and a leading "Action:" are overlooked. With no node, a move is on the root."""
        if not isinstance(action, str):
            raise SettingsError(f"The action is {action!r}; it must be text, such as 'submit 1'.")
        return next((meant for meant in map(self._meant, readings(action)) if meant), UNREADABLE)

    def _meant(self, line: str) -> Action | None:
        if len(line) > MAX_ACTION_CHARACTERS or not (read := _ACTION.fullmatch(_MARKDOWN.sub("", line))):
            return None
        operator, at, model = read["move"].partition("@")
        if operator not in self._operators.values():
            operator = self._operators.get(operator.lower(), "")
        meant = Action(int(read["node"] or ROOT), operator + at + model)
        if meant.operator == SUBMIT and read["node"] is None:
            return STOP  # and not the empty root
        try:
            return self.tree_env.decode(self.tree_env.encode(meant))
        except SettingsError:
            return None

    def _seen(self, observation: Observation, info: Info) -> str:
        return self._narrator.told(self.tree_env.state, info["masked"])
