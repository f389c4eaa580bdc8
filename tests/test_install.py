import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def test_an_installed_wheel_replays_and_judges_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-compile",
        "--target",
        site,
        CHECKOUT,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert run(sys.executable, "-c", "import codegym; print(codegym.__file__)").startswith(str(site))
    replay = site / "bin" / "codegym", "bench", "--limit", "3"
    assert run(*replay, "--rejudge") == run(*replay) != ""


@pytest.mark.parametrize(
    ("start", "is_quiet"),
    [(["-m", "codegym"], True), (["bin/codegym"], True), (["-c", "import codegym"], False)],
)
def test_ctrl_c_during_the_first_import_ends_only_the_command_quietly(tmp_path, start, is_quiet):
    (tmp_path / "gymnasium.py").write_text("raise KeyboardInterrupt")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codegym").write_text("from codegym.cli import main; main()")
    run = subprocess.run(
        [sys.executable, *start, "bench"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(CHECKOUT)])},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr) == (130, "") if is_quiet else "KeyboardInterrupt" in run.stderr
