"""The tape's storage: one SQLite file, or its export as compressed JSON Lines."""

import gzip
import hashlib
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

from codegym.errors import CodegymError
from codegym.files import replacing
from codegym.tape.claims import among_processes

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"cgym")
EXPORT_SUFFIX = ".jsonl.gz"

Table = Literal["meta", "complete", "replies", "executions"]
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


def digest(*parts: object) -> str:
    """A key that is the same on every machine and Python version."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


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
    _is_upgraded: bool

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
                    are_new = self._insert(database, table, batch)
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

    def check_writable(self) -> None:
        with self._database() as database:
            database.execute(f"PRAGMA user_version = {_version(database)}")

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

    def values(self, table: Table, prefix: str = "") -> list[Any]:
        """Those whose keys begin with `prefix`, in the order of writing."""
        query = f"SELECT value FROM {table} WHERE key BETWEEN ? AND ? ORDER BY rowid"
        with self._database() as database:
            return [
                json.loads(value) for (value,) in database.execute(query, (prefix, f"{prefix}\U0010ffff"))
            ]

    def export(self, path: str | os.PathLike[str], *, replies_only: bool = False) -> None:
        """Writes the same bytes for the same content, in recording order, so that exports diff well."""
        target = Path(path)
        check_export_path(target)
        with replacing(target) as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
            packed.write(b'{"format": "codegym-tape", "version": %d}\n' % FORMAT_VERSION)
            for table, key, value in self.rows():
                if not (replies_only and table == "executions"):
                    packed.write(f'["{table}", {json.dumps(key)}, {value}]\n'.encode())

    def rows(self) -> list[Row]:
        query = " UNION ALL ".join(f"SELECT '{table}', key, value FROM {table}" for table in TABLES)
        with self._database() as database:
            return database.execute(query).fetchall()

    def close(self) -> None:
        """Releases the file. The tape opens it again if it is used."""
        with self._lock:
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
            self.write(rows)

    @cached_property
    def _claims(self) -> Path:
        assert self.path
        return Path(f"{self.path.resolve()}-claims")

    def _insert(self, database: sqlite3.Connection, table: Table, batch: list[_Addition]) -> bool:
        """Whether all the keys were new. It is one statement, since each lets the other threads cut in."""
        if not self._is_upgraded:
            _write(database, ())
            self._is_upgraded = True
        statement = f"INSERT OR IGNORE INTO {table} VALUES {', '.join(['(?, ?)'] * len(batch))}"
        parameters = [text for each in batch for text in (each.key, each.value)]
        return database.execute(statement, parameters).rowcount == len(batch)

    def _disconnect(self) -> None:
        self._unwritten: dict[Table, list[_Addition]] = {table: [] for table in TABLES}
        self._is_upgraded = False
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
            except (sqlite3.DatabaseError, ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise self._damaged(error) from error

    def _unusable(self, error: Exception) -> TapeError:
        is_read_only = getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_READONLY", "SQLITE_CANTOPEN")
        )
        return (ReadOnlyError if is_read_only else TapeError)(
            f"Cannot use the tape {self}: {error}. Check its path, permissions and the free space."
        )

    def _damaged(self, error: Exception) -> TapeError:
        return TapeError(f"{self} is damaged or is not a tape ({error}). Restore it, or use another path.")

    def _connect(self) -> sqlite3.Connection:
        file = None if self.is_export else self.path
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(
            file or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(database)
            database.execute("PRAGMA journal_mode = PERSIST")  # a new journal for each commit is slow
            if self.path and self.is_export:
                _write(database, self._read_export(self.path))
        except BaseException:
            database.close()
            raise
        return database

    def _prepare(self, database: sqlite3.Connection) -> None:
        # One statement, so that it sees a tape that another process is creating whole or not at all.
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables:
            self._check_format(application == APPLICATION_ID, version)
            return
        schema = "".join(
            f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
            for table in TABLES
        )
        database.executescript(
            f"BEGIN IMMEDIATE; {schema} PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )

    def _read_export(self, path: Path) -> Iterator[Row]:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            match json.loads(lines.readline()):
                case {"format": "codegym-tape", "version": int(version)}:
                    self._check_format(True, version)
                case _:
                    raise ValueError("its first line is no tape header")
            for number, line in enumerate(lines, start=2):
                match json.loads(line):
                    case [table, str(key), value] if table in TABLES:
                        yield table, key, json.dumps(value)
                    case _:
                        raise ValueError(f"line {number} is no row of a tape")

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


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _write(database: sqlite3.Connection, added: Iterable[Row], replaced: Iterable[Row] = ()) -> None:
    database.execute("BEGIN IMMEDIATE")
    with database:
        # Older rows stay as they are, but an older codegym would misread the new ones.
        if _version(database) < FORMAT_VERSION:
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for table, key, value in added:
            database.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", (key, value))
        for table, key, value in replaced:  # in place, as the order of rows counts
            database.execute(
                f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                (key, value),
            )
