"""Landlock, seccomp and capabilities, prepared once so that confining a child takes three system calls."""

import ctypes
import os
import signal
import struct

# Landlock's calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _RULE_PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE = 1 << 1, 1 << 2, 1 << 3, 1 << 5
_MAKE_FILE, _TRUNCATE = 1 << 8, 1 << 14
_REMOVE_DIR, _MAKE_DIR, _MOVE = 1 << 4, 1 << 7, 1 << 13
_FILE_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}
_SCOPE_SOCKETS_AND_SIGNALS = 0b11

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SECCOMP_MODE_FILTER = 2
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def landlock_version() -> int:
    """0 where Landlock is missing or switched off."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0


def can_scope() -> bool:
    """The version does not tell: some RHEL 9 kernels report 6, and lack the scope of signals."""
    try:
        os.close(_new_ruleset(_READ_FILE, _SCOPE_SOCKETS_AND_SIGNALS))
    except OSError:
        return False
    return True


def _new_ruleset(handled: int, scoped: int) -> int:
    attributes = struct.pack("QQQ", handled, 0, scoped)
    return _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def die_with_parent() -> None:
    _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


class Confinement:
    """Making one takes this process's privileges away; `enter` takes the rest from a forked child."""

    def __init__(
        self, readable: list[str], listable: list[str], scratch: str, syscalls: bytes, is_scoped: bool
    ) -> None:
        version = landlock_version()
        handled = (1 << _FILE_RIGHTS_BY_VERSION[min(version, 5)]) - 1
        self._ruleset = _new_ruleset(handled, _SCOPE_SOCKETS_AND_SIGNALS if is_scoped else 0)
        for path in readable:
            self._allow(path, _READ_FILE)
        for path in listable:
            self._allow(path, _READ_DIR)
        use_files = (_READ_FILE | _WRITE_FILE | _TRUNCATE) & handled
        self._allow(os.devnull, use_files)
        # With no links in it, a path inside the scratch folder leads nowhere else.
        make = _MAKE_FILE | _REMOVE_FILE | _MAKE_DIR | _REMOVE_DIR | _MOVE
        self._allow(scratch, use_files | _READ_DIR | (make & handled))

        self._instructions = ctypes.create_string_buffer(syscalls)
        self._filter = struct.pack("HP", len(syscalls) // 8, ctypes.addressof(self._instructions))
        _drop_capabilities()
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)

    def enter(self) -> None:
        _call("syscall", _RESTRICT_SELF, self._ruleset, 0)
        os.close(self._ruleset)  # Or the program could add rules for those that come after it.
        _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, self._filter, 0, 0)

    def _allow(self, path: str, rights: int) -> None:
        try:
            descriptor = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            return
        rule = struct.pack("=Qi", rights, descriptor)
        _call("syscall", _ADD_RULE, self._ruleset, _RULE_PATH_BENEATH, rule, 0)
        os.close(descriptor)


def _drop_capabilities() -> None:
    """Root keeps only the right to reach a Python that lies in another user's home."""
    header = struct.pack("Ii", _CAPABILITY_VERSION_3, 0)
    held = ctypes.create_string_buffer(24)
    _libc.capget(header, held)
    kept = struct.unpack("6I", held.raw)[0] & _CAP_DAC_READ_SEARCH
    _call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
