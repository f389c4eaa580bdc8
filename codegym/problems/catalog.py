"""The problem sets that go by a name, and where their files come from."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from codegym.cache import cache_folder
from codegym.problems.dates import window_in
from codegym.problems.download import Download
from codegym.problems.folders import read_folders
from codegym.problems.formats import prose
from codegym.problems.problem import ProblemError
from codegym.problems.rows import decode_text, fold, parse_json

STARTER = Path(__file__).with_name("starter.jsonl")

_SPLIT_SPELLINGS = {"train": "train", "valid": "validation", "validation": "validation", "test": "test"}
_RAW = "https://raw.githubusercontent.com"
_HUMAN_EVAL = f"{_RAW}/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d"
_MBPP = f"{_RAW}/google-research/google-research/f82046ba5aabbbb427dbfd38a254d26bff08b533"
_DEEPSEEK = f"{_RAW}/deepseek-ai/DeepSeek-Coder/2f9fd85927c669dae3c0fbb2d607274023af243e"
_BIGCODEBENCH = f"{_RAW}/bigcode-project/bigcodebench-annotation/a3b89850db670d7302571142b881e4f85eef18e3"
_EVALPLUS = "https://github.com/evalplus"
_APPS = "https://huggingface.co/datasets/codeparrot/apps/resolve/21e74ddf8de1a21436da12e3e653065c5213e9d1"
_CODE_CONTESTS = (
    "https://huggingface.co/datasets/deepmind/code_contests/resolve/802411c3010cb00d1b05bad57ca77365a3c699d6"
)
_LIVECODEBENCH = (
    "https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/"
    "0fe84c3912ea0c4d4a78037083943e8f0c4dd505"
)
_LIVECODEBENCH_FILES = {
    "test.jsonl": "2bd02b38beb48e8c46b5b9987095d999ff38cd8efc255ea5d58974317c48f63f",
    "test2.jsonl": "095df7c5daf15f882c51a9deb84085cff1e073495a5dbcf95015a564d485f3a3",
    "test3.jsonl": "28ed26cc83363ce3f1fe2d5fad9f8393077beb1907b167a31bd3b32f80801b79",
    "test4.jsonl": "d711138ddaebfcf5f8ec6a4283ee677298c0f5c5d374a235af92aaf0584510da",
    "test5.jsonl": "7f77571c2a6df0c2a72a3277650309f67e01e0008e18117e624633df53f81214",
    "test6.jsonl": "bb4c364f71921c4495a6ad15abe1a927350b720009f4933e2e71f8af0f6fd1f5",
}
_LIVECODEBENCH_MONTHS = {
    "test.jsonl": ("", "2024-05"),
    "test2.jsonl": ("", "2024-07"),  # it adds a contest of August 2023
    "test3.jsonl": ("2024-04", "2024-09"),
    "test4.jsonl": ("2024-06", "2024-11"),
    "test5.jsonl": ("2024-08", "2025-03"),
    "test6.jsonl": ("2024-12", "9999-12"),
}
"""A month or two more at each end than its authors state for each release, to be safe."""


def _releases(files: list[str]) -> dict[str, list[str]]:
    """LiveCodeBench's names. Each file is what one release added."""
    releases = {"release_latest": files}
    for last in range(1, len(files) + 1):
        releases |= {f"release_v{last}": files[:last], f"v{last}": [files[last - 1]]}
        releases |= {f"v{first}_v{last}": files[first - 1 : last] for first in range(1, last)}
    return releases


@dataclass(frozen=True)
class NamedSet:
    summary: str
    local: tuple[str, ...] = ()
    """Where it may lie under $CODEGYM_DATA. The first pattern that matches is taken."""
    downloads: tuple[Download, ...] = ()
    months: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Those between which a file's contests lie, by the file's name."""
    releases: Mapping[str, list[str]] = field(default_factory=dict)
    """The names of each one's files."""


def prose_digest(archive: Path) -> str:
    """The repository's archive changes with every commit, so the checksum covers these tasks alone."""
    specs = {
        folder.name: parse_json(decode_text(files["spec.json"]), "spec.json")
        for folder, files in read_folders(archive, prose.FILES).items()
        if folder.parent.name == prose.SUITE
    }
    return hashlib.sha256(json.dumps(specs, sort_keys=True).encode()).hexdigest()


NAMED_SETS = {
    "starter": NamedSet("Small problems that ship with codegym"),
    "humaneval": NamedSet(
        "HumanEval: functions from docstrings",
        ("humaneval/HumanEval.jsonl.gz",),
        (
            Download(
                f"{_HUMAN_EVAL}/data/HumanEval.jsonl.gz",
                "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
            ),
        ),
    ),
    "humaneval+": NamedSet(
        "HumanEval with many more inputs, held out",
        ("humanevalplus/HumanEvalPlus.jsonl.gz",),
        (
            Download(
                f"{_EVALPLUS}/humanevalplus_release/releases/download/v0.1.10/HumanEvalPlus.jsonl.gz",
                "272720b90ac375502c8ed23cd791c2a93dfb22a911641a494da74a426c09f101",
            ),
        ),
    ),
    "mbpp": NamedSet(
        "MBPP, the sanitized subset: short functions",
        ("mbpp/sanitized-mbpp.json",),
        (
            Download(
                f"{_MBPP}/mbpp/sanitized-mbpp.json",
                "ca95deaa9a01ef0a6f439f88bcf0dd3db3563d22f22aad6cae04ebb9a8d8c8e9",
            ),
        ),
    ),
    "mbpp-full": NamedSet(
        "All of MBPP",
        ("mbpp/mbpp.jsonl",),
        (
            Download(
                f"{_MBPP}/mbpp/mbpp.jsonl",
                "ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f",
            ),
        ),
    ),
    "mbpp+": NamedSet(
        "Most of the sanitized MBPP with many more inputs, held out",
        ("mbppplus/MbppPlus.jsonl.gz",),
        (
            Download(
                f"{_EVALPLUS}/mbppplus_release/releases/download/v0.2.0/MbppPlus.jsonl.gz",
                "af43697e8791c4c149bdfd6b489d8b5412507551ac20e28a439f650b8225db63",
            ),
        ),
    ),
    "apps": NamedSet(
        "APPS: interview and contest problems",
        ("apps/APPS", "apps/APPS.tar.gz", "apps/apps_train_150.jsonl.gz"),
        (
            Download(
                f"{_APPS}/train.jsonl", "45e82ef22ed8e7c0c04d881a21b923e9dd233157896b0b8d5b3493e887499cae"
            ),
            Download(
                f"{_APPS}/test.jsonl", "5b003a65ac40feb47dd5eaec267a767a6fc435bdcfa68ff715fe869f948e760c"
            ),
        ),
    ),
    "codecontests": NamedSet(
        "CodeContests: contest problems",
        ("codecontests/codecontests_train_rebuilt.jsonl.gz",),
        (
            Download(
                f"{_CODE_CONTESTS}/data/valid-00000-of-00001-5e672c5751f060d3.parquet",
                "02e8c1ccedae716f1e43cc813fcb7823c3db666ea92638820aba80e8cef451ab",
            ),
            Download(
                f"{_CODE_CONTESTS}/data/test-00000-of-00001-9c49eeff30aacaa8.parquet",
                "aa426cbdb202bf8703b658bcb31fd1878ca7cfd33ca07d3b703dc94ca6a2b651",
            ),
        ),
    ),
    "leetcode": NamedSet(
        "LeetCode contests of July 2023 to January 2024",
        ("leetcode/20240121-Jul.jsonl.gz", "leetcode/20240121-Jul.jsonl"),
        (
            Download(
                f"{_DEEPSEEK}/Evaluation/LeetCode/data/20240121-Jul.jsonl",
                "7630417651034cfef749d2b21b47163921e1199e078b39ecbc218b4e7c73fbfc",
            ),
        ),
    ),
    "livecodebench": NamedSet(
        "LiveCodeBench: dated contest problems. Choose with --split release_v5 or 2024-08..2025-01",
        ("livecodebench/*.jsonl", "livecodebench/*.jsonl.gz", "livecodebench/*.parquet"),
        tuple(Download(f"{_LIVECODEBENCH}/{name}", sha256) for name, sha256 in _LIVECODEBENCH_FILES.items()),
        _LIVECODEBENCH_MONTHS,
        _releases(list(_LIVECODEBENCH_FILES)),
    ),
    "bigcodebench": NamedSet(
        "BigCodeBench: functions that use libraries, with unittest files",
        ("bigcodebench/BigCodeBench.jsonl.gz",),
        (
            Download(
                f"{_BIGCODEBENCH}/hf_data/BigCodeBench.jsonl.gz",
                "58142744edaf6036387f8761701f1b353432b0ed33f2edec1de8a59e7431ef7a",
            ),
        ),
    ),
    "prose": NamedSet(
        "PROSE: string transformations from examples",
        ("prose/Transformation.Text", "prose/Transformation.Text.tar.gz"),
        (
            Download(
                "https://github.com/microsoft/prose-benchmarks/archive/HEAD.tar.gz",
                "109db61bb406a3447f15177c35a94dc17071274cfda165718bae82f3224e7751",
                prose_digest,
            ),
        ),
    ),
}


def named_sets() -> dict[str, str]:
    """What each holds, by its name."""
    return {name: named.summary for name, named in NAMED_SETS.items()}


def locate(source: str | os.PathLike[str], split: str | None = None) -> list[Path]:
    """The files of a named set, downloaded if need be, or else the path itself. A name wins over a file."""
    name = source.lower() if isinstance(source, str) else None
    if name == "starter":
        return [STARTER]
    if name in NAMED_SETS:
        return _locate_named(name, NAMED_SETS[name], split)
    path = Path(source).expanduser()
    if not (os.fspath(source) and os.path.exists(path)):  # noqa: PTH110 (Path.exists raises on long names)
        raise ProblemError(
            f"{os.fspath(source)!r} is neither a file nor a named set. The names are {', '.join(NAMED_SETS)}."
        )
    return [path]


def split_in(name: str) -> str | None:
    """The split that the name of a file or folder mentions."""
    return next(filter(None, map(_SPLIT_SPELLINGS.get, re.findall("[a-z]+", name.lower()))), None)


def is_subset(source: object, split: str | None) -> bool:
    """Whether the split is a window of dates or a release, and no name that problems carry.

    Raises for one that a set of several files lacks, since those are large.
    """
    named = NAMED_SETS.get(source.lower()) if isinstance(source, str) else None
    if not split or window_in(split) or (named and split.lower() in named.releases):
        return bool(split)
    if named and len(named.downloads) > 1 and not _local(named):
        known = sorted({split_in(each.name) or "" for each in named.downloads})
        if fold(split) not in known:
            more = ", a window of dates, release_v1 to release_latest, v2, v4_v5 and the like" * bool(
                named.releases
            )
            raise ProblemError(f"{source} has no split {split!r}. Its splits are {', '.join(known)}{more}.")
    return False


def _local(named: NamedSet) -> list[Path]:
    folder = os.environ.get("CODEGYM_DATA")
    found = (sorted(Path(folder).expanduser().glob(pattern)) for pattern in named.local if folder)
    return next(filter(None, found), [])


def _locate_named(name: str, named: NamedSet, split: str | None) -> list[Path]:
    release = named.releases.get((split or "").lower(), [])
    if paths := _local(named):
        by_name = {path.name.removesuffix(".gz"): path for path in paths}
        if missing := [each for each in release if each not in by_name]:
            raise ProblemError(f"{split} needs {', '.join(missing)}. Add that to {paths[0].parent}.")
        return [by_name[each] for each in release] or paths
    wanted = [download for download in named.downloads if split and split_in(download.name) == split.lower()]
    if release:
        wanted = [each for each in named.downloads if each.name in release]
    elif window := window_in(split):
        if not named.months:
            raise ProblemError(f"{name} has no contest dates, so a window of dates cannot choose from it.")
        wanted = [each for each in named.downloads if window.meets(*named.months[each.name])]
    try:
        return [download.fetch(cache_folder() / "problems") for download in wanted or named.downloads]
    except ProblemError as error:
        raise ProblemError(f"{name}: {error}. Get the file another way, and pass its path instead.") from None
