"""The tape's storage: one SQLite file, or its export as compressed JSON Lines."""

import gzip
import io
import json
import os
import sqlite3
import threading
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal, Self, get_args

import msgspec

from codegym.errors import CodegymError
from codegym.files import replacing
from codegym.problems import ProblemError
from codegym.problems.rows import read_bytes
from codegym.tape.claims import among_processes
from codegym.tape.upgrade import upgrade

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"cgym")
EXPORT_SUFFIX = ".jsonl.gz"
PROBLEM_FILE = "problem file"
"""The key of a path on this machine, which no export holds."""
MOST_ROWS_WAITING = 500
ROOM_FOR_REPLIES = 2**16

Table = Literal["meta", "complete", "replies", "trees", "executions"]
TABLES: tuple[Table, ...] = get_args(Table)
Row = tuple[Table, str, str]


class TapeError(CodegymError):
    """The tape cannot be used as asked. It is left as it was."""


class ReadOnlyError(TapeError):
    """The tape's file or folder cannot be written."""


@dataclass(eq=False)
class _Addition:
    key: str
    value: str
    surely_stands: bool = False


def check_export_path(path: Path) -> None:
    """Problem and sample files end in the same suffix, and an export must not replace one."""
    if not path.name.endswith(EXPORT_SUFFIX):
        raise TapeError(f"An export's name must end in {EXPORT_SUFFIX}, and {path} does not.")
    if not path.parent.is_dir():
        raise TapeError(f"There is no folder {path.parent} for the export. Create it first.")
    if path.exists():
        Tape(path).count("meta")


class Tape:
    """Tables from text keys to JSON values, for many threads and processes. The first writer wins.

    With no path, the tape is in memory. An export is read into memory, and its file is never changed.
    """

    _connection: sqlite3.Connection | None
    _lock: threading.RLock
    _pid: int
    is_batching = False
    """Whether a caller has promised to `flush`, so that others need not."""

    def __init__(self, path: str | os.PathLike[str] | None = None, *, create: bool = False) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._disconnect()
        if self.path and not self.path.is_file() and (self.is_export or not create):
            raise TapeError(f"There is no tape at {path}. Check the path, or give a model to record one.")

    def __str__(self) -> str:
        return str(self.path or "in memory")

    @property
    def is_export(self) -> bool:
        return self.path is not None and self.path.name.endswith(EXPORT_SUFFIX)

    @property
    def exists(self) -> bool:
        """False until the first use of a new tape makes its file."""
        return self.path is None or self.path.is_file()

    @property
    def id(self) -> str:
        """Its copies and exports share it."""
        return str(self.get("meta", "id"))

    def get(self, table: Table, key: str) -> Any:
        """The value, or None."""
        with self._database() as database:
            row = database.execute(f"SELECT value FROM {table} WHERE key = ?", (key,)).fetchone()
            return None if row is None else json.loads(row[0])

    def get_many(self, table: Table, keys: Sequence[str]) -> dict[str, Any]:
        """The values of those keys that have one."""
        query = f"SELECT key, value FROM {table} WHERE key IN (SELECT value FROM json_each(?))"
        with self._database() as database:
            return {key: json.loads(value) for key, value in database.execute(query, (json.dumps(keys),))}

    def add(self, table: Table, key: str, value: object) -> Any:
        """Stores the value unless the key has one, and returns the value that stands."""
        waiting = self._unwritten[table]
        waiting.append(ours := _Addition(key, json.dumps(value)))
        with self._database() as database:
            # A commit waits for the disk, so each takes along the rows of the threads that queue behind it.
            if ours in (batch := waiting.copy()):
                try:
                    are_new = _insert(database, table, [(each.key, each.value) for each in batch])
                except sqlite3.Error:
                    waiting.remove(ours)
                    raise
                for each in batch:
                    each.surely_stands = are_new
                del waiting[: len(batch)]
        return json.loads(ours.value) if ours.surely_stands else self.get(table, key)

    def replace(self, table: Table, key: str, value: object) -> None:
        self.write(replaced=[(table, key, json.dumps(value))])

    def write(self, added: Iterable[Row] = (), replaced: Iterable[Row] = ()) -> None:
        """All or nothing. The values are JSON text."""
        with self._database() as database:
            _write(database, added, replaced)

    def add_later(self, table: Table, key: str, value: object) -> None:
        """For a row that costs nothing to make again. It waits for `flush`, or for enough others."""
        self._waiting.append((table, key, json.dumps(value)))
        if len(self._waiting) >= MOST_ROWS_WAITING:
            self.flush()

    def flush(self) -> None:
        """A replay goes on where the file cannot be written."""
        with self._lock, suppress(ReadOnlyError):
            if rows := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                self.write(rows)

    @contextmanager
    def batching(self) -> Iterator[None]:
        self.is_batching = True
        try:
            yield
        finally:
            self.is_batching = False

    def check_writable(self) -> None:
        """Makes the file grow, as a full disk lets a page be rewritten. Later rows use that room."""
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            with database:
                database.execute("INSERT INTO meta VALUES ('room', randomblob(?))", (ROOM_FOR_REPLIES,))
                database.execute("DELETE FROM meta WHERE key = 'room'")

    @contextmanager
    def claimed(self, keys: Iterable[str]) -> Iterator[None]:
        """Waits until no other process is working on these keys."""
        with ExitStack() as stack:
            if self.path:
                try:
                    stack.enter_context(among_processes(self._claims, keys))
                except OSError as error:
                    raise self._unusable(error) from error
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that takes a value apart."""
        try:
            yield
        except (TypeError, ValueError, KeyError) as error:
            raise self._damaged(error) from error

    def count(self, table: Table) -> int:
        with self._database() as database:
            return int(database.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def items(self, table: Table, prefix: str = "") -> dict[str, Any]:
        """Those whose keys begin with `prefix`, by the rest of the key, in the order of writing."""
        query = f"SELECT key, value FROM {table} WHERE key BETWEEN ? AND ? ORDER BY rowid"
        with self._database() as database:
            rows = database.execute(query, (prefix, f"{prefix}\U0010ffff")).fetchall()
            values = json.loads(f"[{','.join(value for _, value in rows)}]")
            return dict(zip((key[len(prefix) :] for key, _ in rows), values, strict=True))

    def keys(self, table: Table) -> list[str]:
        with self._database() as database:
            return [key for (key,) in database.execute(f"SELECT key FROM {table}")]

    def export(self, path: str | os.PathLike[str], *, replies_only: bool = False) -> None:
        """Writes the same bytes for the same content, in recording order, so that exports diff well."""
        target = Path(path)
        check_export_path(target)
        with replacing(target) as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
            packed.write(b'{"format": "codegym-tape", "version": %d}\n' % FORMAT_VERSION)
            for table, key, value in self.rows():
                if replies_only and table == "trees" and "/sent/" in key:
                    value = json.dumps(json.loads(value) | {"messages": []})
                if not (replies_only and table == "executions") and (table, key) != ("meta", PROBLEM_FILE):
                    packed.write(f'["{table}", {json.dumps(key)}, {value}]\n'.encode())

    def rows(self) -> list[Row]:
        query = " UNION ALL ".join(f"SELECT '{table}', key, value FROM {table}" for table in TABLES)
        self.flush()
        with self._database() as database:
            return database.execute(query).fetchall()

    def close(self) -> None:
        """Releases the file. The tape opens it again if it is used."""
        with self._lock:
            with suppress(TapeError):  # it must not hide the error that ended a run
                self.flush()
            if self._connection and self.path and self._pid == os.getpid():
                with suppress(sqlite3.Error):
                    self._connection.execute("PRAGMA journal_mode = DELETE")
                self._connection.close()
                self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Path | None, list[Row]]:
        return self.path, [] if self.path else self.rows()

    def __setstate__(self, state: tuple[Path | None, list[Row]]) -> None:
        self.path, rows = state
        self._disconnect()
        if rows:
            self.write(replaced=rows)

    @cached_property
    def _claims(self) -> Path:
        assert self.path
        return Path(f"{self.path.resolve()}-claims")

    def _disconnect(self) -> None:
        self._unwritten: dict[Table, list[_Addition]] = {table: [] for table in TABLES}
        self._waiting: deque[Row] = deque()
        self._connection = None
        self._lock = threading.RLock()
        self._pid = os.getpid()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        if self._pid != os.getpid() and self.path:
            _inherited.append(self._connection)
            self._disconnect()
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.OperationalError, PermissionError, NotADirectoryError, FileExistsError) as error:
                raise self._unusable(error) from error
            except (sqlite3.DatabaseError, ValueError, RecursionError, ProblemError) as error:
                raise self._damaged(error) from error

    def _unusable(self, error: Exception) -> TapeError:
        return (ReadOnlyError if _is_read_only(error) else TapeError)(
            f"Cannot use the tape {self}: {error}. Check its path, permissions and the free space."
        )

    def _damaged(self, error: Exception) -> TapeError:
        return TapeError(f"{self} is damaged or is not a tape ({error}). Restore it, or use another path.")

    def _connect(self) -> sqlite3.Connection:
        file = None if self.is_export else self.path
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as on_failure:
            on_failure.callback((database := _opened(file or ":memory:")).close)
            if self.path and self.is_export:
                self._read_export(self.path, database)
            # One statement, so that it sees a tape that another process is creating whole or not at all.
            application, version, tables = database.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            self._check_format(not tables or application == APPLICATION_ID, version)
            try:
                if version < FORMAT_VERSION:
                    _bring_up_to_date(database)
            except sqlite3.OperationalError as error:
                if not (tables and _is_read_only(error)):
                    raise
                database.backup(copy := _opened(":memory:"))
                _bring_up_to_date(copy)
                copy.execute("PRAGMA query_only = ON")
                return copy
            database.execute("PRAGMA journal_mode = PERSIST")  # a new journal for each commit is slow
            on_failure.pop_all()
        return database

    def _read_export(self, path: Path, database: sqlite3.Connection) -> None:
        lines = io.BytesIO(read_bytes(path))
        match json.loads(lines.readline()):
            case {"format": "codegym-tape", "version": int(version)}:
                self._check_format(True, version)
            case _:
                raise ValueError("its first line is no tape header")
        _create_tables(database)
        _write(database, map(_exported_row, count(2), lines))
        database.execute(f"PRAGMA user_version = {version}")

    def _check_format(self, is_tape: bool, version: int) -> None:
        if not is_tape:
            raise ValueError("it is another program's database")
        if version > FORMAT_VERSION:
            raise TapeError(
                f"The tape {self} has format {version}, and this codegym reads up to {FORMAT_VERSION}. "
                "Upgrade codegym."
            )


def writable(path: str | os.PathLike[str], create: bool = False) -> Tape:
    if os.fspath(path).endswith(EXPORT_SUFFIX):
        raise TapeError(f"{path} is an export, which never changes. Name a tape, such as run.tape.")
    return Tape(path, create=create)


# SQLite must neither use nor close a connection on the far side of a fork.
_inherited: list[sqlite3.Connection | None] = []


_ROW = msgspec.json.Decoder(tuple[Table, str, msgspec.Raw])


def _exported_row(number: int, line: bytes) -> Row:
    try:
        table, key, value = _ROW.decode(line)
        return table, key, bytes(value).decode()
    except msgspec.DecodeError:  # it is several times faster, but takes no lone surrogate
        match json.loads(line):
            case [table, str(key), value] if table in TABLES:
                return table, key, json.dumps(value)
        raise ValueError(f"line {number} is no row of a tape") from None


def _opened(file: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)


def _is_read_only(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))


def _create_tables(database: sqlite3.Connection) -> None:
    for table in TABLES:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _bring_up_to_date(database: sqlite3.Connection) -> None:
    """One transaction, so that a kill leaves the tape as it was."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        [version] = database.execute("PRAGMA user_version").fetchone()  # another process may have been first
        if version < FORMAT_VERSION:
            _create_tables(database)
            name = upgrade(database) if version else uuid.uuid4().hex
            database.execute("INSERT INTO meta VALUES ('id', ?)", (json.dumps(name),))
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _insert(database: sqlite3.Connection, table: Table, rows: Sequence[tuple[str, str]]) -> bool:
    """Whether all the keys were new. It is one statement, since each lets the other threads cut in."""
    statement = f"INSERT OR IGNORE INTO {table} VALUES {', '.join(['(?, ?)'] * len(rows))}"
    return database.execute(statement, [text for row in rows for text in row]).rowcount == len(rows)


def _write(database: sqlite3.Connection, added: Iterable[Row], replaced: Iterable[Row] = ()) -> None:
    database.execute("BEGIN IMMEDIATE")
    with database:
        rows = iter(added)
        while some := list(islice(rows, MOST_ROWS_WAITING)):
            for table in {table for table, _, _ in some}:
                _insert(database, table, [row[1:] for row in some if row[0] == table])
        for table, key, value in replaced:  # in place, as the order of rows counts
            database.execute(
                f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                (key, value),
            )
