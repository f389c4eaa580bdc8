"""Reads benchmarks that keep a folder per problem, unpacked or from an archive. Nothing is extracted."""

import os
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from codegym.problems.problem import ProblemError
from codegym.problems.rows import check_size, read_bytes

_ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")


def holds_folders(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(_ARCHIVE_SUFFIXES)


def read_folders(path: Path, names: Collection[str]) -> dict[PurePosixPath, dict[str, bytes]]:
    """The files with these names, by folder and in the folders' order."""
    folders: dict[PurePosixPath, dict[str, bytes]] = defaultdict(dict)
    reader = _from_directory if path.is_dir() else _from_zip if path.suffix.lower() == ".zip" else _from_tar
    try:
        for file, data in reader(path, names):
            folders[file.parent][file.name] = data
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise ProblemError(f"the archive is damaged or cut short ({str(error).splitlines()[0]})") from None
    return dict(sorted(folders.items()))


def _from_directory(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    for file in path.absolute().rglob("*"):
        if file.name in names:
            yield PurePosixPath(file.as_posix()), read_bytes(file)


def _from_tar(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    total = 0
    with tarfile.open(path) as archive:
        for member in archive:
            total += member.size
            check_size(member.size, expansion=(total, path.stat().st_size))
            if member.isfile() and PurePosixPath(member.name).name in names:
                yield PurePosixPath(member.name), archive.extractfile(member).read()  # type: ignore[union-attr]


def _from_zip(path: Path, names: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    total = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if PurePosixPath(member.filename).name in names:
                total += member.file_size
                check_size(member.file_size, expansion=(total, path.stat().st_size))
                yield PurePosixPath(member.filename), archive.read(member)


def list_files(folder: Path) -> list[PurePosixPath]:
    """Relative to the folder, without what tools leave there, and without links that lead out of it."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_clutter(Path(parent, name))]
        paths = (Path(parent, name) for name in files if not name.startswith("._"))  # macOS's attributes
        found += [
            p
            for p in paths
            if p.is_file() and (not p.is_symlink() or folder.resolve() in p.resolve().parents)
        ]
    return sorted(PurePosixPath(path.relative_to(folder).as_posix()) for path in found)


def _is_clutter(folder: Path) -> bool:
    is_hidden = folder.name.startswith(".") and folder.name not in (".docs", ".meta")
    return is_hidden or folder.name in ("__pycache__", "node_modules") or (folder / "pyvenv.cfg").exists()
