"""What a problem's statement says of its inputs."""

import re
from collections.abc import Iterator
from itertools import product

from codegym.problems.probes.bounds import EVERY, Bound, Quantity
from codegym.problems.probes.traits import TRAITS, Trait

Term = tuple[Quantity | None, int]
"""A quantity plus a constant."""

_COMPARISON = re.compile(r"(<=|==|<)")
_TERM = re.compile(r"(\w+)((?:\[\w\])*)(\.length)?(?:([+-]\d{1,9}))?", re.ASCII)
_CONSTANT = re.compile(r"(?:(-?\d{1,9})\*)?(-?\d{1,18})(?:\^(\d{1,2}))?", re.ASCII)
_ROW = re.compile(r"\b(\w+)\[\w\] ?==? ?\[([\w, ]+)\]", re.ASCII)
_QUOTED = re.compile(r"""['"](.)['"]""")
_MAX_LENGTH = 20_000
_MAX_LINE = 200


class Statement:
    def __init__(self, text: str, parameters: list[str], is_strict: bool = False) -> None:
        self._text = text[:_MAX_LENGTH].replace("≤", "<=")
        self._names = {name: Quantity(position) for position, name in enumerate(parameters)}
        for table, columns in _ROW.findall(self._text):
            if table in parameters:
                for column, name in enumerate(columns.replace(" ", "").split(",")):
                    self._names.setdefault(name, Quantity(parameters.index(table), (EVERY, column)))
        lines = (re.sub(r"len\((\w+)\)", r"\1.length", line) for line in self._text.split("\n"))
        chains = [_chain(line) for line in lines if len(line) <= _MAX_LINE and _COMPARISON.search(line)]
        for chain in chains:
            self._learn_names(chain)
        self.bounds = [bound for chain in chains for bound in self._bounds(chain)]
        self.is_strict = is_strict or bool(self.bounds)
        """Whether inputs are taken to hold no kind of character that the examples lack."""

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self._text, re.IGNORECASE | re.ASCII) is not None

    def promises(self, least: Bound) -> bool:
        """Whether its prose confirms one of the `sign_bounds`."""
        if not least.high or least.high.is_length:
            return self.says(r"non-?empty|not be empty")
        sign = "positive" if least.gap else "(positive|non-?negative)"
        return self.says(rf"(list|array)s?( \w+)? of {sign}" if least.high.path else rf"{sign} (int|float)")

    def traits(self) -> list[Trait]:
        return [trait for words, trait in TRAITS if self.says(words)]

    def lists_all_of(self, characters: str) -> bool:
        """Whether these are the whole alphabet: brackets, bits, or characters quoted one by one."""
        letters = {each for each in characters if each.isalnum()}
        return letters <= set("01") or (len(letters) > 1 and letters <= set(_QUOTED.findall(self._text)))

    def _learn_names(self, chain: list[str]) -> None:
        """`n == nums.length` defines n, unless n is a parameter."""
        for left, sign, right in _links(chain):
            for name, other in ((left, right), (right, left)):
                quantity, offset = self._term(other) or (None, 0)
                if sign == "==" and name.isidentifier() and quantity and not offset:
                    self._names.setdefault(name, quantity)

    def _bounds(self, chain: list[str]) -> Iterator[Bound]:
        for left, sign, right in _links(chain):
            for low, high in product(map(self._term, left.split(",")), map(self._term, right.split(","))):
                if low and high and low[0] != high[0]:
                    yield Bound(low[0], high[0], low[1] - high[1] + (sign == "<"), sign == "==")

    def _term(self, text: str) -> Term | None:
        if constant := _CONSTANT.fullmatch(text):
            factor, base, power = (int(part or 1) for part in constant.groups())
            return None, factor * base * abs(base) ** max(power - 1, 0)
        if not ((term := _TERM.fullmatch(text)) and (named := self._names.get(term[1]))):
            return None
        steps = tuple(int(index) if index.isdecimal() else EVERY for index in term[2][1::3])
        return Quantity(named.argument, named.path + steps, named.is_length or bool(term[3])), int(
            term[4] or 0
        )


def _chain(line: str) -> list[str]:
    """Terms and signs in turn."""
    return _COMPARISON.split(re.sub(r"^\s*(\*|-\s|\d\.\s)|[\s`]|\.\s*$", "", line))


def _links(chain: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(chain[::2], chain[1::2], chain[2::2], strict=False)
