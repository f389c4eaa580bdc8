"""The page in a real browser. All the tests share one, and one report."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from codegym.report import page as builder
from codegym.report.charts import draw
from codegym.report.curves import curves_of
from codegym.report.cutting import Courses
from codegym.report.merging import merge
from codegym.report.tables import tables_of
from codegym.study import bench, import_samples, load_run
from codegym.study.run_folder import RunFolder
from codegym.tape import Executions, Tape
from codegym_agents import agent_factory
from tests.fakes import FakeModel, fenced
from tests.report.runs import episode, run_of
from tests.toy import identity, passing

FIXTURES = Path(__file__).parents[1] / "fixtures"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--&#"
AGENTS = ["best-of-n", "mcts-append", "mcts-modify", "tot", "wps", "rex", "ab-mcts", "give-up"]


def write_page(run, path, chart_names=("pass-fraction-tokens",), held_out=True):
    """Without the files and charts that a test does not look at."""
    merged = merge([run])
    courses = Courses(merged.run.comparison)
    charts = [draw(curves) for curves in curves_of(courses) if curves.name in chart_names]
    path.write_text(builder.page(merged, MARKUP, tables_of(merged, courses), charts, held_out), "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = {name: agent_factory(name) for name in AGENTS}
    return bench(agents, tmp_path_factory.mktemp("run"), models="SmolLM2-360M-Instruct", limit=14, repeats=2)


@pytest.fixture(scope="module")
def url(run):
    return write_page(run, run.folder / "report.html", ("pass-fraction-tokens", "solved-dollars"))


@pytest.fixture(scope="module")
def tab():
    if not (browser := next(filter(shutil.which, ["chromium", "chromium-browser", "google-chrome"]), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which(browser))
        yield launched.new_context(offline=True, viewport={"width": 1024, "height": 700}).new_page()


@pytest.fixture
def page(tab):
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.endswith(".html") or faults.append(request.url),
    }
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def address(row, **more):
    return "#" + urlencode({"problem": row.problem, "agent": row.agent, "repeat": row.repeat} | more)


def longest(run, agent):
    return max(reversed(run.comparison.rows(agent)), key=lambda row: len(row.steps))


def cell(page, row):
    return page.get_by_title(f"{row.agent} on {row.problem}", exact=True)


def shown(page):
    """What the reader sees of their choices."""
    parts = (
        "#explorer :is(:checked + span, input:not([type=radio]), select, #problem, h3, output, h4, "
        "[aria-current], tbody th)"
    )
    read = "(parts) => parts.filter((p) => p.checkVisibility()).map((p) => p.value || p.title || p.innerText)"
    return page.locator(parts).evaluate_all(read)


def test_a_link_a_reload_and_back_restore_what_was_chosen(page, url, run):
    row = longest(run, "rex")
    page.goto(url)
    first = shown(page)
    cell(page, row).click()
    page.check(f"#repeats [value='{row.repeat}']")
    page.fill("#filter", row.problem)
    page.locator(".stepper input").first.fill("5")
    page.locator(".tree button").first.click()
    chosen, link = shown(page), page.url
    assert dict(parse_qsl(link.partition("#")[2])) == dict(
        parse_qsl(address(row, step=5, node=1, filter=row.problem)[1:])
    )

    cell(page, run.comparison.rows("tot")[run.comparison.rows("rex").index(row)]).click()
    page.fill("#filter", "")
    assert first != shown(page) != chosen
    page.go_back()
    expect(page.locator("h3").first).to_have_text("rex")
    assert shown(page) == chosen
    page.reload()
    assert shown(page) == chosen
    page.goto("about:blank")
    page.goto(link)
    assert shown(page) == chosen
    expect(page.locator(".tree [aria-current]")).to_be_in_viewport()


def test_an_address_from_another_run_is_explained(page, url):
    page.goto(url + "#problem=gone&agent=rex&step=999&node=-1")
    expect(page.locator("#address-note")).to_have_text(
        'This report has no problem "gone" and no node "-1" and no step "999".'
    )
    expect(page.locator("h3").first).to_have_text("rex")


def test_tables_have_captions_and_marks_and_can_be_sorted(page, tmp_path):
    agents = {"best-of-n": (0.5, 90), "worse": (0.0, 1000), "better": (0.9, 9), "alike": (0.5, 200)}
    rows = [
        episode(f"p{number}", agent, score, tokens=tokens)
        for number in range(20)
        for agent, (score, tokens) in agents.items()
    ]
    page.goto(write_page(run_of(rows), tmp_path / "tables.html"))
    expect(page.locator("table:not(:has(caption))")).to_have_count(0)
    table = page.locator(".results table").first
    names = table.locator("tbody td:first-child")
    expect(names).to_have_text(["better", "best-of-n", "alike", "worse"])
    expect(table.locator("tr:has(strong) td:first-child")).to_have_text(["better", "worse"])
    table.get_by_role("button", name="tokens").click()
    expect(table.locator("caption")).not_to_contain_text("first")
    expect(names).to_have_text(["worse", "alike", "best-of-n", "better"])


def test_pointing_at_a_line_shows_its_values(page, url, run):
    page.goto(url)
    expect(page.locator("figcaption")).to_contain_text("mean spend, not the cap")
    page.select_option("#chart-choice", "solved-dollars")
    expect(page.locator("#chart svg")).to_contain_text("dollars per 1,000 problems")
    page.locator("#chart").scroll_into_view_if_needed()
    dot = page.locator(
        '#chart [clip-path] use[style*="#cc79a7"]'
    ).last.bounding_box()  # the end of the fifth line
    page.mouse.move(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    share = sum(row.score == 1 for row in run.comparison.rows("wps")) / 28
    expect(page.locator("#tip")).to_contain_text(f"wps share solved {share:.1%} [")
    page.mouse.move(0, 0)
    expect(page.locator("#tip")).to_be_hidden()


def test_a_node_says_what_it_is_and_each_verdict_has_its_test(page, url, run):
    details = RunFolder(run.folder).details()

    def is_copy(row, step):
        return (
            step.parent
            and details[step.details]["program"]
            == details[row.steps[step.parent - 1].details]["program"]
            != ""
        )

    nodes = [(row, number, step) for row in run.rows for number, step in enumerate(row.steps, start=1)]
    wanted = {
        "submitted": lambda row, number, step: number == row.submitted,
        "cut off": lambda row, number, step: step.cut_off,
        "identical to its parent": lambda row, number, step: is_copy(row, step),
    }
    for test in [*wanted.values(), lambda *node: not any(each(*node) for each in wanted.values())]:
        row, number, step = node = next(each for each in nodes if test(*each))
        page.goto(url + address(row, node=number))
        button = page.locator(".tree [aria-current]")
        expect(button).to_contain_text(
            f"{number} {step.operator}@{step.model}: visible {step.visible_score:.2f}"
        )
        expect(button.locator(".tag")).to_have_text(
            [tag for tag, applies in wanted.items() if applies(*node)]
        )

    problem = run.env.setup.problems[row.problem]
    (verdict, output), test = details[step.details]["outcomes"][-1], problem.tests[-1]
    call = f"{problem.entry_point}({', '.join(test.args)})"
    told = f"gives {test.expected}" if verdict == "passed" else f"expects {test.expected}, got {output}"
    expect(page.locator(".tests li").last).to_have_text(f"{verdict} {call} {told}")
    expect(page.locator("#grid caption")).to_have_text("Each cell is the mean score of 2 repeats.")


def test_two_agents_stand_side_by_side_and_problems_sort_by_their_difference(page, url, run):
    page.goto(url + "#agent=rex&repeat=1")
    page.select_option("#versus", "wps")
    page.select_option("#sort", "ahead")
    ours, theirs = (run.comparison.values(agent, lambda row: row.score) for agent in ("rex", "wps"))
    leads = dict(
        zip(
            run.comparison.problems, (round(a - b, 9) for a, b in zip(ours, theirs, strict=True)), strict=True
        )
    )
    order = sorted(leads, key=lambda problem: -leads[problem])
    expect(page.locator("#grid tbody th")).to_have_text(order)

    rows = {row.key: row for row in run.rows}
    cell(page, rows[order[-1], "wps", 1]).click()  # the rival's, which swaps nothing
    expect(page.locator("#grid tbody th")).to_have_text(order)
    page.check("#repeats [value='1']")
    for pane, agent in zip(page.locator(".pane").all(), ("rex", "wps"), strict=True):
        expect(pane.locator("h3")).to_have_text(agent)
        expect(pane.locator(".outcome")).to_contain_text(f"{rows[order[-1], agent, 1].tokens} tokens")
        expect(pane.locator(".tree")).to_be_in_viewport(ratio=1)


def test_the_chosen_tree_is_in_view_and_stepping_moves_nothing_else(page, url, run):
    row = longest(run, "best-of-n")
    page.goto(url)
    cell(page, row).click()
    page.check(f"#repeats [value='{row.repeat}']")
    expect(page.locator(".tree").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    slider = page.locator(".stepper input").first
    place = slider.bounding_box()
    slider.press("Home")
    for step in range(1, len(row.steps) + 1):
        page.keyboard.press("ArrowRight")
        assert slider.bounding_box() == place
        assert page.locator(".node h4").first.inner_text().split()[:2] == ["Node", str(step)]
    expect(page.locator(".tree [aria-current]")).to_be_in_viewport(ratio=1)


def test_arrows_move_in_the_grid_and_one_tab_leaves_it(page, url, run):
    page.goto(url)
    page.focus("#filter")
    for key in "Tab", "ArrowUp", "ArrowDown", "ArrowDown", "End", "ArrowRight", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#grid [aria-current]:focus")).to_have_attribute(
        "title", f"ab-mcts on {run.comparison.problems[2]}"
    )
    page.keyboard.press("Tab")
    expect(page.locator("#versus")).to_be_focused()


def test_the_filter_ignores_outer_spaces_and_says_when_nothing_matches(page, url, run):
    page.goto(url)
    page.fill("#filter", f"  {run.comparison.problems[3].upper().replace('-', ' ')} ")
    expect(page.locator("#grid tbody th")).to_have_text([run.comparison.problems[3]])
    page.fill("#filter", " nothing such")
    expect(page.locator("#grid-note")).to_have_text('No problem matches "nothing such".')


def test_a_long_grid_grows_on_demand_and_a_link_reaches_its_end(page, tmp_path):
    rows = [episode(f"p{number}", "a", 1.0) for number in range(600)]
    page.goto(write_page(run_of(rows), tmp_path / "long.html") + address(rows[-1]))
    expect(page.locator("#grid [aria-current]")).to_be_in_viewport()
    expect(page.locator(".node").first).to_contain_text("The run has not kept its text.")
    expect(page.locator("#grid-note")).to_have_text("501 of 600 problems.")
    page.click("#more")
    expect(page.locator("#grid tbody tr")).to_have_count(600)


def test_a_folder_of_format_1_lacks_only_the_tests_and_the_dollars(page, tmp_path):
    page.goto(write_page(load_run(FIXTURES / "v1" / "run"), tmp_path / "old.html"))
    expect(page.locator(".node").first).to_contain_text("does not hold the tests")
    expect(page.locator(".tree [aria-current]")).to_contain_text("expand@SmolLM2-360M-Instruct: visible 0.60")
    assert "$" not in page.locator("#explorer").inner_text()


def test_markup_stays_text_everywhere(page, tmp_path):
    folder = shutil.copytree(FIXTURES / "v2" / "run", tmp_path / "run")
    row = next(row for row in load_run(folder).rows if row.agent == "rex" and row.steps[-1].parent)
    for file in folder.iterdir():
        text = file.read_text()
        for name in f'"{row.problem}', '"rex', "SmolLM2-360M-Instruct", "def ", '"tests": [["', '["wrong", "':
            text = text.replace(name, name + json.dumps(MARKUP)[1:-1])
        file.write_text(text)
    names = {"problem": row.problem + MARKUP, "agent": f"rex{MARKUP}"}
    page.goto(
        write_page(load_run(folder), folder / "report.html") + address(row, node=len(row.steps), **names)
    )
    for part in "h1", "#notes", ".results", "#problem", "h3", ".tree", ".node pre", ".tests", "#grid":
        expect(page.locator(part).first).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()[:8]) == (0, "codegym:")


def test_a_changed_program_is_shown_as_its_difference(page, url, run):
    details = RunFolder(run.folder).details()
    for row in run.comparison.rows("mcts-modify"):
        lines = [None, *(set(details[step.details]["program"].split("\n")) for step in row.steps)]
        for number, step in enumerate(row.steps, start=1):
            if step.parent and (added := lines[number] - lines[step.parent]):
                page.goto(url + address(row, node=number))
                assert {f"+ {line}" for line in added} <= set(page.locator(".added").all_text_contents())
                return
    pytest.fail("No node changed its parent's program.")


NAME = "weekly-contest-361-count-of-interesting-subarrays"
LONG_LINE = (
    "def f(x):\n    if x == 9:\n        return 1 / 0  # "
    + "a long remark " * 30
    + "\n    return x if x < 7 else -1"
)


class Draws:
    """So many programs from one model, of which it submits the first."""

    submits = True

    def __init__(self, model, count):
        self.move, self.count = f"expand@{model}", count

    def reset(self, rng):
        pass

    def act(self, state):
        return (0, self.move) if len(state.nodes) <= self.count else (1, "submit")


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    """On repeat 1 alone, `mine` submits a program that fails held-out tests, though its next is right."""
    small = FakeModel(lambda request, draw: fenced(LONG_LINE if draw == 2 else passing(10, draw)), "small")
    large = FakeModel(lambda request, draw: fenced(passing(10)), "large")
    agents = {"mine": Draws("small", 2), "rival": Draws("large", 1)}
    arguments = {"problems": [identity(NAME)], "models": [small, large], "visible": 0.5, "budget": 2}
    return bench(agents, tmp_path_factory.mktemp("lost"), repeats=3, concurrency=1, **arguments)


def test_a_losing_cell_explains_the_loss_by_keyboard(page, lost, tmp_path):
    page.goto(write_page(lost, tmp_path / "lost.html") + "#agent=rival")
    page.focus("#filter")
    for key in "Tab", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#repeats label")).to_have_text(["0: 1.00", "1: 0.40", "2: 1.00"])
    expect(page.locator("#repeats :checked")).to_have_value("1")
    for part, text in {
        "#statement": f"Return the number ({NAME}).",
        ".outcome": "It ended because a program had passed the visible tests.",
        ".why": "passes every visible test. Node 2 was right, and was passed over. "
        "rival scored 1.00 with expand@large, in 1 step.",
        ".tree li:has(.right)": "2 expand@small",
        ".counts": "2 passed, 2 wrong, 1 error.",
        ".held-out li": "wrong on test 3 f(7) expects 7, got -1",
        ".held-out li + li": "error on test 5 f(9) expects 9, got ZeroDivisionError",
    }.items():
        expect(page.locator(part).first).to_contain_text(text)
        expect(page.locator(part).first).to_be_in_viewport()

    for _ in range(7):  # the choices, the statement's two stops, the right node and the winner
        page.keyboard.press("Tab")
        if page.locator(":focus").inner_text() == "rival":
            break
    page.keyboard.press("Enter")
    expect(page.locator("h3")).to_have_text(["mine", "rival"])
    expect(page.locator(".node").last).to_contain_text("limit = 10")


def test_at_a_width_of_1024_nothing_is_cut_and_wrapped_code_keeps_its_indentation(page, lost, url, tmp_path):
    fits = "(parts) => parts.every((part) => part.scrollWidth <= part.clientWidth)"
    page.goto(url)
    assert page.locator("html, .results").evaluate_all(fits)
    priced = replace(lost, settings=lost.settings | {"dollar_price": 1})
    page.goto(write_page(priced, tmp_path / "lost.html") + "#agent=mine&versus=rival")
    assert page.locator("html, .results, #grid tbody th, .node").evaluate_all(fits)
    assert page.locator(".tree").last.bounding_box()["height"] < 60
    assert page.locator(".visible li").first.bounding_box()["height"] < 30
    starts = """(line) => {
        const range = new Range();
        range.setStart(line.firstChild, line.textContent.search(/\\S/));
        range.setEnd(line.firstChild, line.textContent.length);
        return [...range.getClientRects()].map((box) => box.left);
    }"""
    first, *wrapped = page.locator("pre div", has_text="long remark").first.evaluate(starts)
    assert wrapped and min(wrapped) > first


def test_a_page_to_share_quotes_no_held_out_test(page, lost, tmp_path):
    page.goto(write_page(lost, path := tmp_path / "shared.html", held_out=False) + "#agent=mine")
    expect(page.locator(".counts")).to_have_text(
        "2 passed, 2 wrong, 1 error. This page leaves the tests out."
    )
    assert not any(text in path.read_text() for text in ("f(7)", "f(9)", "ZeroDivisionError"))


def test_what_was_sent_is_apart_from_what_was_written_and_replies_are_numbered(page, url, run):
    row = next(row for row in run.comparison.rows("wps") if row.steps[0].samples > 1)
    page.goto(url + address(row, node=1))
    exchanges = RunFolder(run.folder).details()[row.steps[0].details]["exchanges"]
    read = "(parts) => parts.map((part) => [...part.children].map((line) => line.textContent).join('\\n'))"
    assert page.locator(".written").evaluate_all(read) == [each["reply"] for each in exchanges]
    assert page.locator(".sent").evaluate_all(read)[-1] == exchanges[0]["prefill"] != ""
    expect(page.locator("h4", has_text="Written")).to_contain_text(
        [f"reply {number} of {len(exchanges)}" for number in range(1, len(exchanges) + 1)]
    )


def test_a_stand_in_is_no_output_and_a_rejudged_run_has_the_real_one(page, tmp_path):
    import_samples(
        [{"task_id": "identity", "solution": passing(9)}], tape := tmp_path / "a.tape", [identity()]
    )

    def last_test(name, **flags):
        run = bench({"a": Draws("imported", 1)}, tmp_path / "run", problems=[identity()], tape=tape, **flags)
        page.goto(write_page(run, tmp_path / name))
        return page.locator(".tests li").last

    with Tape(tape) as opened:  # as the verdicts that come with a named tape are
        key = Executions(opened, None).tests_key(identity(), passing(9))
        opened.replace("executions", key, {"verdicts": "p" * 9 + "w", "outputs": "0123456789"})
    expect(last_test("shipped.html")).to_have_text("wrong f(9) expects 9, output not recorded")
    assert "(output " not in (tmp_path / "shipped.html").read_text()
    expect(last_test("rejudged.html", rejudge=True)).to_have_text("wrong f(9) expects 9, got -1")


def test_an_outcome_only_loss_is_explained_with_no_program(page, tmp_path):
    rows = [
        {"task_id": "t", "model": model, "score": score, "visible_score": 1, "prompt_tokens": 9}
        for model, score in (("small", 0.5), ("small", 1), ("large", 1))
    ]
    import_samples(rows, tape := tmp_path / "a.tape", prices={"small": 1, "large": 2})
    run = bench(
        {"mine": Draws("small", 2), "rival": Draws("large", 1)}, tmp_path / "run", tape=tape, budget=2
    )
    page.goto(write_page(run, tmp_path / "outcomes.html", ["solved-dollars"]))
    cell(page, run.rows[0]).press("Enter")
    expect(page.locator(".why").first).to_contain_text(
        "Node 2 was right, and was passed over. rival scored 1.00"
    )
    expect(page.locator(".outcome").first).to_contain_text("(estimated)")
    expect(page.locator(".node").first).to_contain_text("only this node's outcome")
    expect(page.locator(".node pre")).to_have_count(0)
    expect(page.locator("#pass-rates td")).to_have_text(
        ["large", "1.000", "", "1", "1", "small", "0.500", "1.000", "2", "1"]
    )
    page.get_by_role("button", name="Node 2").press("Enter")
    expect(page.locator(".node h4").first).to_have_text("Node 2 right, but passed over")


def test_the_chart_has_a_link_and_a_keyboard_stop(page, url):
    page.goto(url)
    page.select_option("#chart-choice", "solved-dollars")
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#chart")).to_be_in_viewport(ratio=1)
    page.focus("#chart-choice")
    page.keyboard.press("Tab")
    expect(page.locator("#tip")).to_contain_text("best-of-n share solved")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#tip")).to_contain_text(re.compile("^mcts-append.*whole budget", re.S))


def test_after_a_sort_tab_lands_on_the_top_and_no_difference_is_minus_zero(page, tmp_path):
    scores = {"level": 0.499, "ahead": 0.9, "behind": 0.1}
    rows = [
        episode(id, agent, own) for id, score in scores.items() for agent, own in (("a", score), ("b", 0.5))
    ]
    page.goto(write_page(run_of(rows), tmp_path / "sorted.html") + "#problem=behind&agent=a&versus=b")
    page.select_option("#sort", "ahead")
    page.focus("#sort")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_attribute("title", "a on ahead")
    expect(page.locator(".difference")).to_have_text(["+0.40", "0.00", "-0.40"])
