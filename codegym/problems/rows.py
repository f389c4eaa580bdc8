"""Reads rows of JSON from files as people save them, and their fields with errors that name the cause."""

import codecs
import contextlib
import csv
import functools
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from codegym.problems.problem import ProblemError

MB = 2**20
MAX_FILE_BYTES = 2048 * MB
MAX_EXPANSION = 200
_ALWAYS_UNPACKED_BYTES = 128 * MB

Value = TypeVar("Value")

Positive = Annotated[float, msgspec.Meta(gt=0, le=sys.float_info.max)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

_KIND_NAMES: dict[object, str] = {
    str: "text",
    list: "a list",
    list[str]: "a list of texts",
    dict: "an object",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list[bool]: "a list of true and false",
    Share: "a number from 0 to 1",
    Positive: "a positive number",
    NotNegative: "a positive number or 0",
}
_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(?!\d{3}$)\d+")  # 1,200 could be either
_SPACE = re.compile(r"[\s\ufeff]*")
_SPACE_OR_COMMA = re.compile(r"[\s\ufeff,]*")


class Row:
    """A JSON object whose keys match in any case and with any separator: `taskId` is `task_id`."""

    def __init__(self, fields: Any) -> None:
        if not isinstance(fields, Mapping):
            raise ProblemError(f"expected a JSON object, not {_brief(fields)}")
        self.original = fields
        self._fields: dict[str, Any] = {}
        for key, value in fields.items():
            first = self._fields.setdefault(fold(key), value)
            if first is not value and first != value:
                raise ProblemError(f'the key "{key}" is given twice, in two spellings')

    def __contains__(self, key: str) -> bool:
        return self.raw(key) is not None

    def has_key(self, key: str) -> bool:
        """Unlike `in`, true also where the value is null."""
        return fold(key) in self._fields

    def raw(self, key: str) -> Any:
        return self._fields.get(fold(key))

    def get(self, key: str, kind: type[Value]) -> Value | None:
        value = self.raw(key)
        if value is None:
            return None
        if kind is not str and isinstance(value, str):  # Tables store all cells as text.
            if not value.strip():
                return None
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value.replace(",", ".") if _DECIMAL_COMMA.fullmatch(value) else value)
        try:
            return msgspec.convert(value, kind, strict=False)
        except (msgspec.ValidationError, ValueError, OverflowError) as error:
            where = re.search(r"got `\w+` - at `\$(.*)`", str(error))
            detail = f" (see item {where[1]})" if where else ""
            raise ProblemError(f'"{key}" must be {_KIND_NAMES[kind]}, not {_brief(value)}{detail}') from None

    def need(self, key: str, kind: type[Value]) -> Value:
        value = self.get(key, kind)
        if value is None:
            raise ProblemError(f'"{key}" is missing; the row has {self.key_names()}')
        return value

    def text(self, key: str) -> str:
        """Empty if absent, and with Unix line ends."""
        return (self.get(key, str) or "").replace("\r\n", "\n")

    def texts(self, key: str) -> list[str]:
        return self.get(key, list[str]) or []

    def label(self, *keys: str) -> str | None:
        """The first of these fields that is there, as text: 7, 7.0 and "7" are the same id."""
        for key in keys:
            value = self.raw(key)
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            if isinstance(value, str | int | float) and not isinstance(value, bool):
                if label := str(value).strip():
                    return label
            elif value is not None:
                raise ProblemError(f'"{key}" must be text or a number, not {_brief(value)}')
        return None

    def key_names(self) -> str:
        return ", ".join(f'"{key}"' for key in list(self.original)[:12]) or "no keys"


@functools.lru_cache(maxsize=1024)
def fold(key: object) -> str:
    return str(key).lower().replace("_", "").replace("-", "").replace(" ", "")


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    """Puts a place, such as a file and line, before the message of any ProblemError."""
    try:
        yield
    except ProblemError as error:
        raise ProblemError(f"{place}: {error}") from None
    except RecursionError:
        raise ProblemError(f"{place}: the data is nested too deeply") from None


def read_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row with its place, from JSON Lines, a JSON array, Parquet or a .csv file."""
    with located(str(path)):
        data = read_bytes(path)
        is_table = data.startswith(b"PAR1")
        read = _csv_rows if {".csv", ".tsv"} & {*map(str.lower, path.suffixes)} else _json_values
        values = enumerate(_parquet_rows(data), 1) if is_table else read(decode_text(data), path)
    del data
    for number, fields in values:
        place = f"{path}, {'row' if is_table else 'line'} {number}"
        with located(place):
            row = Row(fields)
        yield place, row


def read_bytes(path: Path) -> bytes:
    """Unpacks gzip, whatever the file is called."""
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            data = io.BytesIO()
            while chunk := stream.read(16 * MB):
                data.write(chunk)
                check_size(
                    data.tell(), expansion=(data.tell(), file.tell() if file.seekable() else data.tell())
                )
            return data.getvalue()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ProblemError(f"the gzip file is damaged or cut short ({error})") from None
    except OSError as error:
        raise ProblemError(f"cannot read the file ({error.strerror})") from None


def check_size(size: int, expansion: tuple[int, int] = (0, 0)) -> None:
    """`expansion` is the bytes unpacked so far and the bytes stored, which expose a bomb early."""
    unpacked, stored = expansion
    if size > MAX_FILE_BYTES:
        raise ProblemError(f"the file holds more than the limit of {MAX_FILE_BYTES // MB} MB; split it")
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * stored):
        raise ProblemError(
            f"the file unpacks to more than {MAX_EXPANSION} times its size; unpack it yourself"
        )


def parse_json(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ProblemError(f"{what} is not valid JSON ({error})") from None


def _parquet_rows(data: bytes) -> list[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ProblemError("reading Parquet needs one more package: pip install pyarrow") from None
    try:
        return list(pyarrow.parquet.ParquetFile(io.BytesIO(data)).read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise ProblemError(f"the Parquet file is damaged ({error})") from None


def decode_text(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        return codecs.decode(data, encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ProblemError(f"line {line} is not {encoding.upper()} text; save the file as UTF-8") from None


def _csv_rows(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """An empty cell is an absent one. Spreadsheets part cells by their locale's delimiter."""
    csv.field_size_limit(MAX_FILE_BYTES - 1)
    lines = io.StringIO(text, newline="")
    reader = csv.DictReader(lines, delimiter=max(",;\t", key=text.partition("\n")[0].count), strict=True)
    try:
        for cells in reader:
            extra = cells.pop(None, ())
            given = {name: cell for name, cell in cells.items() if cell and cell.strip()}
            if any(extra) or (given and None in cells.values()):
                raise csv.Error("it has more or fewer cells than the first line has names")
            if given:
                yield reader.line_num, given
    except csv.Error as error:
        raise ProblemError(f"{path}, line {reader.line_num}: not valid CSV ({error})") from None


def _json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    def skip(pattern: re.Pattern[str], start: int) -> int:
        return pattern.match(text, start).end()  # type: ignore[union-attr]

    decoder = json.JSONDecoder()
    position = skip(_SPACE, 0)
    in_array = text.startswith("[", position)
    position += in_array
    line, counted = 1, 0
    while (position := skip(_SPACE_OR_COMMA, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if in_array and text[position] == "]":
            in_array, position = False, position + 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise ProblemError(f"{path}, line {line}: not valid JSON ({error})") from None
        yield line, value
    if in_array:
        raise ProblemError(f"{path}: the JSON array is never closed; the file may be cut short")


def _brief(value: object) -> str:
    text = json.dumps(value, default=repr)
    return text if len(text) <= 60 else f"{text[:57]}..."
