"""Reaches a cluster, and turns what goes wrong on its nodes into errors that say what to do."""

import hashlib
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from codegym.errors import CodegymError

CONNECT_SECONDS = 4
JOIN_TRIES = 4


class ClusterError(CodegymError):
    """The cluster cannot be used, or stopped working."""


def connect(address: str) -> list[str]:
    """Gives the id of its node for each of the cluster's CPUs."""
    if address != "auto":
        _check_listening(address)
    try:
        _join(address)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise ClusterError(
            f"Cannot join the Ray cluster at {address} ({error}). "
            "Run this on one of its nodes, or give its ray://HOST:PORT."
        ) from error
    _send_local_modules_whole()
    nodes = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    places = sorted(
        (n, node["NodeID"]) for node in nodes for n in range(int(node["Resources"].get("CPU", 0)))
    )
    if not places:
        raise ClusterError(f"The Ray cluster at {address} has no CPUs. Start a worker node first.")
    return [node for _, node in places]


@cache
def code_version() -> str:
    specs = map(find_spec, ["codegym", "codegym_agents"])
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    sources = [source for folder in folders for source in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def check_code_version(expected: str) -> None:
    """Other code could give other results, and they would be stored as this code's."""
    if code_version() != expected:
        raise ClusterError(
            f"The node {socket.gethostname()} has another version of codegym. Install the same on every node."
        )


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, CodegymError):
            raise error.cause from None
        raise ClusterError(
            f"{error}\nThat happened on the Ray cluster. See that every node has codegym and all that your "
            "agents import, then run the same command to resume."
        ) from error


def _join(address: str, tries: int = JOIN_TRIES) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionAbortedError:
        # A ray:// server forks for each client, and a race in gRPC kills some of those forks.
        if tries == 1:
            raise
        _join(address, tries - 1)


def _check_listening(address: str) -> None:
    """Ray itself would try for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ClusterError(f"{address!r} is no Ray address. Write HOST:PORT, ray://HOST:PORT or auto.")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise ClusterError(
            f"No Ray cluster answers at {address} ({error}). Check the address, or run `ray start --head`."
        ) from error


def _send_local_modules_whole() -> None:
    """An agent from the current folder is not installed on the nodes, so its code travels with it."""
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], Path(getattr(module, "__dict__", {}).get("__file__") or "/")
        is_local = file == Path.cwd() / f"{top}.py" or file.is_relative_to(Path.cwd() / top)
        if is_local and top != "codegym" and name == module.__name__:
            cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
