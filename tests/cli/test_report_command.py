import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.fakes import fenced
from tests.server import completion, in_turn
from tests.toy import identity_row, passing

FORMULA = "=1+1"


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_two_runs_become_one_report_whose_files_other_tools_read(codegym, server):
    Path("problems.jsonl").write_text(json.dumps(identity_row(FORMULA)))
    server.answer = in_turn(*(completion(fenced(passing(count))) for count in (3, 7)))
    flags = *server.flags, "--problems", "problems.jsonl", "--tape", "t.tape", "--agents", "best-of-n"
    for folder, budget in ("long", 2), ("short", 1):
        codegym("bench", *flags, "--budget", budget, "--concurrency", 1, "--out", folder)
    result = codegym("report", "long", "short", "--out", "both/new")
    assert "Wrote both/new/report.html" in result.out
    assert not list(Path("long").glob("*.html"))
    out = Path("both/new")

    first, second = read_csv(out / "episodes.csv")
    assert first["return"] == "0.7"
    assert [first[name] for name in ("problem", "agent", "score")] == [
        f"'{FORMULA}",
        "long: best-of-n",
        "0.7",
    ]
    assert (second["solution"], second["dollars"], second["submitted"], second["refused"]) == (
        passing(3),
        "",
        "1",
        "",
    )

    points = [
        each
        for each in read_csv(out / "curves.csv")
        if (each["measure"], each["unit"]) == ("pass fraction", "samples")
    ]
    assert [(each["cap"], each["spent"], each["mean"]) for each in points[:2]] == [
        ("1", "1.0", "0.3"),
        ("", "2.0", "0.7"),
    ]
    assert (out / "curves.svg").read_bytes() == (out / "curves-pass-fraction-tokens.svg").read_bytes()
    assert len(list(out.glob("*.pdf"))) == len(list(out.glob("*.svg"))) == 5
    assert "temperature 0.8, top_p 1.0, max_tokens 32768" in (out / "tables.md").read_text()
    assert r"max\_tokens 32768" in (out / "tables.tex").read_text()

    codegym(
        "judge",
        out / "solutions-long-best-of-n.jsonl",
        "--problems",
        "problems.jsonl",
        "--out",
        "judged.jsonl",
    )
    judged = json.loads(Path("judged.jsonl").read_text())
    assert judged["score"] == 0.7
    exec('def f(x):\n    """A prompt."""\n' + judged["completion"], scope := {})
    assert scope["f"](6) == 6


def test_a_folder_without_a_run_is_explained(codegym):
    assert "settings.json is missing" in codegym("report", "nowhere").err
    assert "Give a run" in codegym("report").err


def test_bench_does_not_import_matplotlib():
    check = "import sys, codegym.cli.bench; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_what_the_locale_lacks_is_spelled_out(codegym):
    Path("problems.jsonl").write_text(json.dumps(identity_row("Zoë")))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = sys.executable, "-m", "codegym", "problems", "list", "problems.jsonl"
    assert rb"Zo\xeb" in subprocess.run(command, env=ascii_only, capture_output=True, check=True).stdout
