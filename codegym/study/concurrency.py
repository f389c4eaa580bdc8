"""How many requests a run keeps in flight."""

from collections.abc import Sequence

from codegym.models import Model
from codegym.search.settings import SettingsError

SERVER_CONCURRENCY = 8
MAX_CONCURRENCY = 1024
# A server this small may cache one prompt a slot, and spare episodes would push each other's out.
FEW_REQUESTS = 16


def concurrency_for(models: Sequence[Model], asked: int | None = None, replaying: int = 1) -> int:
    """How many requests to keep in flight. A model may state its own `concurrency`."""
    if asked is None:
        return min(
            (getattr(each, "concurrency", None) or SERVER_CONCURRENCY for each in models), default=replaying
        )
    if not 1 <= asked <= MAX_CONCURRENCY:
        raise SettingsError(f"concurrency is {asked}; it must be from 1 to {MAX_CONCURRENCY}.")
    return asked


def episodes_for(in_flight: int) -> int:
    """More than the requests, so that a large server stays busy while some are being judged."""
    return min(in_flight + max(in_flight - FEW_REQUESTS, 0) // 3, MAX_CONCURRENCY)
