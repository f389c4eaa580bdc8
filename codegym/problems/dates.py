"""A window of contest dates, given where a split is: `2024-08-01..2025-01-31`."""

import re
from dataclasses import dataclass
from datetime import date

from codegym.problems.problem import ProblemError


@dataclass(frozen=True)
class Window:
    """Both ends count. Each is an ISO day, month or year, or empty for no bound."""

    first: str = ""
    last: str = ""

    def __contains__(self, day: date) -> bool:
        return self.first <= day.isoformat() and day.isoformat()[: len(self.last)] <= self.last

    def meets(self, first_month: str, last_month: str) -> bool:
        return self.first[:7] <= last_month and first_month[: len(self.last)] <= self.last


def window_in(split: str | None) -> Window | None:
    if not split or ".." not in split:
        return None
    first, last = (end.strip() for end in split.split("..", 1))
    if not (_is_bound(first) and _is_bound(last)):
        raise ProblemError(
            f"{split!r} is no window of dates. Write it like 2024-08-01..2025-01-31 or 2024-08.."
        )
    if last and first[: len(last)] > last:
        raise ProblemError(f"The window {split!r} ends before it begins.")
    return Window(first, last)


def _is_bound(text: str) -> bool:
    try:
        return not text or bool(
            re.fullmatch(r"\d{4}(-\d\d){0,2}", text) and date.fromisoformat(f"{text}-01-01"[:10])
        )
    except ValueError:
        return False
