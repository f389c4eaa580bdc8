"""What is known of each problem before any call, as numbers from -1 to 1."""

import logging
import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from codegym.problems import Problem
from codegym.search.settings import SettingsError

log = logging.getLogger(__name__)

MAX_TEXTS = 32
"""A feature with more is nearly a problem's name."""

FeatureChoice = str | Sequence[str] | None


class ProblemFeatures:
    """A number has one column, and a text one for each of its values, as in `difficulty=hard`."""

    def __init__(self, problems: Collection[Problem], chosen: FeatureChoice) -> None:
        values: dict[str, set[float | str]] = {}
        for problem in problems:
            for name, value in problem.features.items():
                values.setdefault(name, set()).add(value)
        columns, self._large = [], set[str]()
        for name in sorted(values) if chosen is None else _listed(chosen, values):
            texts = sorted(value for value in values[name] if isinstance(value, str))
            if len(texts) > MAX_TEXTS:
                fault = f"The feature {name!r} has {len(texts)} texts, and may have {MAX_TEXTS}."
                if chosen is not None:
                    raise SettingsError(f"{fault} Group them, or leave it out of `features`.")
                log.warning("%s It is left out.", fault)
                continue
            numbers = [abs(value) for value in values[name] if not isinstance(value, str)]
            columns += [name] * bool(numbers) + [f"{name}={text}" for text in texts]
            self._large.update([name] * (max(numbers, default=0) > 1))
        self.names = tuple(columns)

    def of(self, problem: Problem) -> NDArray[np.float32]:
        """What a problem lacks is 0."""
        given: dict[str, float] = {}
        for name, value in problem.features.items():
            if isinstance(value, str):
                given[f"{name}={value}"] = 1
            else:
                size = math.log1p(abs(value))
                given[name] = math.copysign(size / (size + 4), value) if name in self._large else value
        return np.array([given.get(name, 0) for name in self.names], np.float32)


def _listed(chosen: str | Sequence[str], known: Collection[str]) -> list[str]:
    names = [name.strip() for name in (chosen.split(",") if isinstance(chosen, str) else chosen)]
    if names == ["none"]:
        return []
    if unknown := [name for name in names if name not in known]:
        raise SettingsError(
            f"No problem has the feature {unknown[0]!r}. Choose among {', '.join([*sorted(known), 'none'])}."
        )
    return list(dict.fromkeys(names))
