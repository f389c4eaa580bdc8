"""Every setting of an episode. Each field is an argument of `gym.make` and a flag of the commands."""

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args, get_origin

from codegym.errors import CodegymError
from codegym.models.protocol import SMALL_CAP
from codegym.search.shape import Shape


class SettingsError(CodegymError, ValueError):
    """A setting is unknown or out of range."""


class UnknownSettingError(SettingsError, TypeError):
    """Libraries try an argument of their own, and drop it on Python's usual error."""


def _rule(default: Any, help: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "range": (least, most), "prompting": False})


def _prompting(default: Any, help: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "range": (least, most), "prompting": True})


@dataclass(frozen=True)
class Settings:
    budget: int = _rule(100, "What an episode may spend.", 1, 10_000)
    budget_unit: Literal["samples", "rollouts"] = _rule("samples", "Count model samples, or steps.")
    token_cap: int | None = _rule(None, "End an episode once it has spent this many tokens.", 1)
    visible: float | Literal["public"] = _rule(
        1.0, "The share of tests that agents see, or the public ones. The rest decide the score.", 0, 1
    )
    shape: str | None = _rule(None, "Tries per operator at each depth, such as expand=8/modify=2,repair=2.")
    sample_price: float = _rule(0.0, "Taken from the reward for each sample.")
    token_price: float = _rule(0.0, "Taken from the reward for each token.")
    dollar_price: float = _rule(0.0, "Taken from the reward for each dollar.")
    all_or_nothing: bool = _rule(False, "Pay 1 if every scored test passes, and otherwise 0.")
    dense: bool = _rule(False, "Pay each rise in the best visible score, and settle on the last step.")

    temperature: float = _prompting(0.8, "The sampling temperature.", 0, 2)
    top_p: float | None = _prompting(1.0, "Sample from the likeliest tokens that add up to this.", 0.001, 1)
    max_tokens: int | None = _prompting(
        None, "The most tokens in a reply, reasoning included. If unset, 32768 for a server, or else 1024.", 1
    )
    max_thought_tokens: int | None = _prompting(None, "The same for the plans of refine_thought.", 1)
    style: Literal["direct", "plan"] = _prompting(
        "direct", "expand asks for code, or to analyse and plan first."
    )
    append_lines: int = _prompting(5, "K: how many more lines each append keeps.", 1)
    bloat_samples: int = _prompting(4, "Continuations sampled in an iteration of bloat.", 1)
    bloat_lines: int | None = _prompting(None, "The most lines that an iteration of bloat keeps.", 1)
    bloat_shown: int | None = _prompting(None, "Show only so many lines, those nearest the answer.", 1)
    bloat_comments: bool = _prompting(True, "Show each bloated line's values in a comment.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(
                setting.name, getattr(self, setting.name), setting.type, *setting.metadata["range"]
            )
            object.__setattr__(self, setting.name, value)
        if self.shape is not None:
            object.__setattr__(self, "shape", str(Shape.parse(self.shape)))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        names = [setting.name for setting in fields(cls)]
        for name in values.keys() - names:
            near = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The settings are {', '.join(names)}."
            raise UnknownSettingError(f"Unknown setting: got an unexpected keyword argument {name!r}. {hint}")
        return cls(**values)

    @property
    def prompting(self) -> dict[str, Any]:
        """The settings that change what the model is asked."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.metadata["prompting"]}

    def capped(self, tokens: int) -> Self:
        """For a model whose own token cap this is."""
        reply = self.max_tokens or tokens
        thought = self.max_thought_tokens or min(tokens, max(reply, SMALL_CAP))
        return replace(self, max_tokens=reply, max_thought_tokens=thought)

    def shaping(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of a request whose operator reads `names`."""
        return {name: getattr(self, name) for name in ("temperature", "top_p", "max_tokens", *names)}

    @cached_property
    def parsed_shape(self) -> Shape | None:
        return Shape.parse(self.shape) if self.shape else None

    @cached_property
    def priced(self) -> bool:
        return self.sample_price > 0 or self.token_price > 0 or self.dollar_price > 0


def _checked(name: str, value: Any, kind: Any, least: float, most: float) -> Any:
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise SettingsError(f"{name} is {value!r}; it must be {' or '.join(map(repr, get_args(kind)))}.")
        return value
    if name == "visible":
        if isinstance(value, str) and value != "public":
            raise SettingsError(f"visible is {value!r}; it must be a share from 0 to 1, or 'public'.")
        kind = str if isinstance(value, str) else float
    value = value.item() if hasattr(value, "item") else value  # a NumPy scalar
    if float in (kind, *get_args(kind)) and type(value) is int:
        value = float(value)
    if type(value) not in (get_args(kind) or (kind,)):
        raise SettingsError(f"{name} is {value!r}; it must be of type {getattr(kind, '__name__', kind)}.")
    if type(value) in (int, float) and not (least <= value <= most and math.isfinite(value)):
        bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise SettingsError(f"{name} is {value}; it must be {bounds}.")
    return value
