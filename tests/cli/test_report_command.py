import csv
import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fakes import fenced
from tests.server import completion, in_turn
from tests.toy import identity_row, passing

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--"
FORMULA = f"=1+1{MARKUP}"


@pytest.fixture
def run(codegym, server):
    Path("problems.jsonl").write_text(json.dumps(identity_row(FORMULA)))
    replies = f"{MARKUP}\n{fenced(passing(3))}", fenced(f"{passing(7)}  # {MARKUP}")
    server.answer = in_turn(*map(completion, replies))
    flags = "--problems", "problems.jsonl", "--budget", 2, "--concurrency", 1, "--out", "run"
    codegym("bench", *server.flags, *flags, "--agents", "best-of-n-earlier-code,best-of-n")
    assert codegym("report", "run").status == 0
    return Path("run").resolve()


@pytest.fixture
def page():
    if not (
        browser := shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    ):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_context(offline=True).new_page()


def test_the_page_shows_each_step_and_keeps_markup_as_text(run, page):
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))
    page.goto((run / "report.html").as_uri())

    expect(page.locator("#grid tbody tr > *")).to_have_text([FORMULA, "0.70", "0.70"])
    expect(page.locator("svg polyline")).to_have_count(2)
    page.locator("#tree li li button").click()
    expect(page.locator("#node pre").first).to_contain_text("An earlier attempt")
    expect(page.locator("#node .removed").first).to_have_text("- limit = 3")
    expect(page.locator("#node .added").last).to_contain_text(MARKUP)
    expect(page.locator("#node tr").nth(7).locator("td")).to_have_text(["test 8", "wrong", "-1"])

    page.locator("#grid button").last.click()
    expect(page.locator("#tree > li")).to_have_count(2)
    page.locator("#step").fill("1")
    page.locator("#tree button").click()
    expect(page.locator("#node pre").nth(1)).to_contain_text(MARKUP)
    page.locator("#filter").fill("another")
    expect(page.locator("#grid tbody tr")).to_be_hidden()
    assert (page.locator("img").count(), page.title(), faults) == (0, "codegym: openai:m", [])


def test_the_csv_holds_no_formula(run):
    with (run / "episodes.csv").open(encoding="utf-8-sig", newline="") as file:
        first, _ = csv.DictReader(file)
    assert (first["problem"], first["score"]) == (f"'{FORMULA}", "0.7")
    assert first["solution"] == f"{passing(7)}  # {MARKUP}"


def test_solutions_are_samples_that_judge_the_same(run, codegym):
    codegym(
        "judge", run / "solutions-best-of-n.jsonl", "--problems", "problems.jsonl", "--out", "judged.jsonl"
    )
    judged = json.loads(Path("judged.jsonl").read_text())
    assert judged["score"] == 0.7
    exec('def f(x):\n    """A prompt."""\n' + judged["completion"], scope := {})
    assert scope["f"](6) == 6


def test_a_folder_without_a_run_is_explained(codegym):
    assert "settings.json is missing" in codegym("report", "nowhere").err
