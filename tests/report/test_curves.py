import random
import xml.etree.ElementTree as ET
from itertools import pairwise
from statistics import fmean

import pytest

from codegym.report.charts import draw
from codegym.report.curves import curves_of
from codegym.report.cutting import Courses
from codegym.study.comparison import Comparison, solved
from tests.report.runs import episode


def named(rows):
    return {curves.name: curves for curves in curves_of(Courses(Comparison(rows)))}


def texts(chart):
    return ["".join(each.itertext()) for each in ET.fromstring(chart.svg).findall(".//{*}text")]


def test_each_point_is_what_cutting_every_episode_short_gives():
    rng = random.Random(0)

    def random_episode(problem, repeat):
        tokens = [rng.randint(10, 500) for _ in range(rng.randint(0, 6))]
        scores, dollars = rng.choices([0.0, 0.5, 1.0], k=len(tokens)), [each / 1e5 for each in tokens]
        return episode(problem, "a", *scores, repeat=repeat, tokens=tokens, dollars=dollars)

    rows = [random_episode(str(problem), repeat) for problem in range(15) for repeat in range(3)]
    every = named(rows)
    assert len(every) == 6
    for curves in every.values():
        *capped, whole = curves.lines[0].points
        assert len(capped) > 3
        for point in capped:
            costs = [row.running(curves.unit) or [0] for row in rows]
            spent = [max([each[0], *(cost for cost in each if cost <= point.cap)]) for each in costs]
            scores = [row.score_within(cost, curves.unit) for row, cost in zip(rows, spent, strict=True)]
            expected = fmean(score == 1 if curves.measure == "solved" else score for score in scores)
            assert (point.spent, point.score.mean) == pytest.approx((fmean(spent), expected))
            assert point.score.low < point.score.mean < point.score.high
        assert (whole.cap, whole.spent) == (None, fmean(row.spent(curves.unit) for row in rows))
    assert every["solved-dollars"].lines[0].points[-1].score == Comparison(rows).mean("a", solved)


MODELS = [
    episode("p", "cheap", 0.2, 0.5, model="small", dollars=0.001),
    episode("p", "poor value", 0.3, 0.4, model="middle", dollars=0.003),
    episode("p", "dear", 0.9, model="large", dollars=0.1),
    episode("p", "learned $30", 0.8, model="small", dollars=0.001),
    episode("p", "learned $1e-3", 0.2, 1.0, model=["small", "large"], dollars=[0.001, 0.1]),
]


def test_the_front_holds_the_single_models_that_nothing_cheaper_matches():
    front = named(MODELS)["pass-fraction-dollars"].front
    assert [(point.agent, point.score.mean) for point in front] == [
        ("cheap", 0.2),
        ("cheap", 0.5),
        ("dear", 0.9),
    ]
    assert not named(MODELS[:1])["pass-fraction-dollars"].front


def test_a_family_is_one_line_through_the_ends_of_its_agents():
    lines = {line.label: line.points for line in named(MODELS)["pass-fraction-dollars"].lines}
    assert list(lines) == ["cheap", "poor value", "dear", "learned"]
    assert [(point.agent, point.score.mean) for point in lines["learned"]] == [
        ("learned $30", 0.8),
        ("learned $1e-3", 1),
    ]


def test_a_family_is_joined_in_the_order_of_its_dollars_on_every_chart():
    rows = [episode("p", f"plan ${n}", 0.5, tokens=100 * n, dollars=1 / n) for n in (1, 30, 3)]
    [line] = named(rows)["solved-tokens"].lines
    assert [point.agent for point in line.points] == ["plan $30", "plan $3", "plan $1"]


@pytest.mark.parametrize("count", [3, 40])
def test_names_stand_in_the_margin_in_the_order_of_their_lines_and_never_overlap(count):
    dice = random.Random(0)
    scores = {f"best-of-n@{n}": dice.choice([0.0, 0.5, 0.501, 1.0]) for n in range(count)}
    pinned = [episode("p", agent, score, model=agent) for agent, score in scores.items()]
    picture = ET.fromstring(draw(named([*pinned, *MODELS[3:]])["pass-fraction-dollars"]).svg)
    _, _, width, height = map(float, picture.get("viewBox").split())
    margin = [each for each in picture.findall(".//{*}text") if float(each.get("x")) > 470]
    levels = sorted((float(each.get("y")), each.text) for each in margin)
    assert {text for _, text in levels} == {
        *scores,
        "learned, with its 95% interval",
        "front of the single models",
    }
    assert all(below - above > 11.9 for (above, _), (below, _) in pairwise(levels))
    assert levels[0][0] > 9 and levels[-1][0] < height and width > 650
    assert [scores[text] for _, text in levels if text in scores] == sorted(scores.values(), reverse=True)


def test_dollars_are_drawn_only_for_agents_that_have_them():
    unpriced = episode("p", "unpriced", 0.5, dollars=None)
    assert {curves.unit for curves in named([unpriced]).values()} == {"samples", "tokens"}
    assert [line.label for line in named([unpriced, MODELS[0]])["solved-dollars"].lines] == ["cheap"]


def test_decades_are_evenly_spaced_and_names_stay_text():
    names = "_a $x^$ <b>&", "学\x1b"
    rows = [
        episode("p", name, 1.0, model=name, dollars=cost)
        for name, cost in zip((*names, "c"), (1e-4, 1e-3, 1e-2), strict=True)
    ]
    chart = draw(named(rows)["solved-dollars"])
    assert {names[0], "学\\x1b", "front of the single models", "0.1", "10", "80%"} < set(texts(chart))
    first, second, third = (spot.x for spot in chart.spots)
    assert second - first == pytest.approx(third - second, abs=0.2)
    assert chart.pdf.startswith(b"%PDF") and b"/Type3" not in chart.pdf


@pytest.mark.parametrize("others", [[], MODELS[:1]])
def test_an_agent_that_spends_nothing_is_in_the_picture(others):
    chart = draw(named([episode("p", "give-up"), *others])["solved-dollars"])
    assert all(50 <= spot.x <= 470 and 0 < spot.y < 350 for spot in chart.spots)
