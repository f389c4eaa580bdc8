import os
import subprocess
import sys
from pathlib import Path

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
