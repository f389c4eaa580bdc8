"""What a confined program may read, and which system calls it may make."""

import contextlib
import errno
import functools
import mimetypes
import os
import socket
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from codegym.sandbox.errors import JudgeError
from codegym.sandbox.packages import Kit, metadata, offered

NO_SANDBOX_HINT = (
    "To run programs with time and memory limits alone, pass --no-sandbox (in Python: sandbox=False), "
    "and only on a machine where they can do no harm."
)

# Every other call fails. Landlock decides which paths the calls on files may touch.
_HARMLESS_CALLS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    chdir fchdir unlink unlinkat rename renameat umask
    brk mmap munmap mremap mprotect madvise
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall pause alarm setitimer getitimer
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait sendto recvfrom getsockname
    getpid gettid getppid getuid geteuid getgid getegid getrlimit setrlimit getrandom uname sysinfo
""".split()  # noqa: SIM905
_FOR_SUITES = ("mkdir", "mkdirat", "rmdir", "renameat2", "flock")
_CLONE_THREAD = 0x10000
_BINARY_TREE = 2
_ACCESS_MODE = 0b11
_SOCKET_TYPE = 0b1111


@functools.cache
def confinement_rules(kit: Kit) -> dict[str, Any]:
    """The arguments of the helper's `Confinement`. Raises JudgeError where there can be none."""
    if sys.platform != "linux":
        raise JudgeError(f"The sandbox needs Linux, and this is {sys.platform}. {NO_SANDBOX_HINT}")
    from codegym.sandbox.helper import kernel

    version = kernel.landlock_version()
    if not version:
        raise JudgeError(
            "The sandbox needs Landlock (Linux 5.13 or later), which this kernel lacks or this container "
            f"blocks. {NO_SANDBOX_HINT}"
        )
    modules = offered(kit).values()
    installed = [*modules, *(Path(f"{path}.libs") for path in modules), *metadata(kit)]
    tables = mimetypes.knownfiles if kit.runs_suites else []
    return {
        "readable": [str(path) for path in (*installed, *_readable_paths(), *tables)],
        "listable": [str(path) for path in (*_standard_library(), *installed) if path.is_dir()],
        "is_scoped": (is_scoped := kernel.can_scope()),
        "syscalls": _syscall_filter(kit.runs_suites, signals_are_scoped=is_scoped),
    }


def _standard_library() -> set[Path]:
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    return {Path(sysconfig.get_path(name, vars=base)) for name in ("stdlib", "platstdlib")}


def _readable_paths() -> list[Path]:
    paths = [Path("/etc/ld.so.cache"), Path("/dev/urandom"), Path("/usr/share/zoneinfo")]
    for folder in _standard_library():
        paths += [path for path in folder.iterdir() if path.name not in ("site-packages", "dist-packages")]
    for folder in _shared_library_folders():
        paths += folder.glob("*.so*") if any(folder.glob("python3*/")) else [folder]
    return paths


def _shared_library_folders() -> set[Path]:
    mapped = (Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    system = {path.parent for path in mapped if path.name.startswith(("libc.so", "libc-", "ld-musl"))}
    return {*system, Path(sys.base_prefix, "lib")}


def _syscall_filter(for_suites: bool, signals_are_scoped: bool) -> bytes:
    import fcntl
    import termios

    try:
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        raise JudgeError(
            f"The sandbox needs libseccomp ({error}). Install your system's libseccomp2 or libseccomp "
            f"package. {NO_SANDBOX_HINT}"
        ) from error

    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    with contextlib.suppress(OSError):  # From libseccomp 2.5. A tree is installed far faster than a list.
        rules.set_attr(pyseccomp.Attr.CTL_OPTIMIZE, _BINARY_TREE)

    def allow(call: str, argument: int | None = None, value: int = 0, mask: int = 0xFFFFFFFF) -> None:
        conditions = [] if argument is None else [pyseccomp.Arg(argument, pyseccomp.MASKED_EQ, mask, value)]
        if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, call) >= 0:
            rules.add_rule(pyseccomp.ALLOW, call, *conditions)

    for call in _HARMLESS_CALLS:
        allow(call)
    for call, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
        allow(call, flags, 0, mask=os.O_TRUNC)
        allow(call, flags, os.O_TRUNC | os.O_WRONLY, mask=os.O_TRUNC | _ACCESS_MODE)
        allow(call, flags, os.O_TRUNC | os.O_RDWR, mask=os.O_TRUNC | _ACCESS_MODE)
    for command in (fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        allow("fcntl", 1, command)
    for command in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", 1, command)
    allow("prlimit64", 0, 0)  # On itself only.
    allow("socketpair", 1, socket.SOCK_STREAM, mask=_SOCKET_TYPE)  # For asyncio. It can reach nobody else.
    allow("clone", 0, _CLONE_THREAD, mask=_CLONE_THREAD)  # Threads, but no processes.
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")  # Its flags are hidden; libc then uses clone.
    if for_suites:
        for call in _FOR_SUITES:
            allow(call)
        for command in (fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW):  # For SQLite.
            allow("fcntl", 1, command)
        rules.add_rule(pyseccomp.ERRNO(errno.ENOTSUP), "listxattr")  # `shutil.copy2` then does without.
    if signals_are_scoped:
        allow("kill")
        allow("tgkill")
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
