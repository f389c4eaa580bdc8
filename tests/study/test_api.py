import asyncio
from functools import partial

import gymnasium as gym
import pandas
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit

from codegym import CodegymError
from codegym.search import ROOT, STOP, Action, Operator, Prompt
from codegym.study import bench, load_run, record, run_episode
from codegym_agents import BestOfN, RandomAgent, REx
from tests.fakes import FakeModel, fenced
from tests.toy import erratic_model, identity, passing


class Draws:
    """Draws so many programs, and stops."""

    submits = True

    def __init__(self, count=1):
        self._count = count

    def reset(self, rng):
        self._left = self._count

    def act(self, state):
        self._left -= 1
        return Action(ROOT, "expand") if self._left >= 0 else STOP


class Ask(Operator):
    name = "ask"

    def __init__(self, words):
        self.words = words

    def prompt(self, prompter, parent):
        return Prompt(prompter.for_program(self.words))


class Asks(Draws):
    def act(self, state):
        return Action(ROOT, "ask")


def column(run, name, agent=None):
    return [row[name] for row in run.episodes if agent in (None, row["agent"])]


@pytest.fixture
def taped(mixed_tape):
    return partial(bench, visible=0.5, **mixed_tape)


def test_an_agent_is_a_class_a_function_or_an_instance(taped):
    run = taped({"class": Draws, "partial": partial(Draws, 2), "instance": Draws(3)}, repeats=2)
    table = pandas.DataFrame(run.episodes)
    assert table.groupby("agent").samples.mean().to_dict() == {"class": 1, "partial": 2, "instance": 3}
    assert len(table) == 12


@pytest.mark.parametrize("agents", [{}, [Draws], {"a": "best-of-n"}, {"a": None}, {"a": object}])
def test_what_is_no_agent_is_explained(taped, agents, tmp_path):
    with pytest.raises(CodegymError, match="Give"):
        taped(agents, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_own_operator_asks_an_own_model(tmp_path):
    model = FakeModel(lambda request, draw: fenced(passing(10 if "Please" in str(request) else 0)))
    study = partial(bench, {"asks": Asks}, tmp_path, problems=[identity()], model=model, budget=3)
    run = study(operators=["expand", Ask("Please.")])
    assert (column(run, "score"), run.episodes[0]["steps"][0]["operator"]) == ([1], "ask")
    with pytest.raises(CodegymError, match="own_operators"):
        study(operators=["expand", Ask("Now!")])


def test_an_own_rule_submits_and_another_does_not_resume(taped, tmp_path):
    def rule(node):
        return lambda state: min(node, len(state.nodes) - 1)

    assert column(taped({"a": Draws(3)}, tmp_path, submit=rule(2)), "submitted") == [2, 2]
    with pytest.raises(CodegymError, match="submit"):
        taped({"a": Draws(3)}, tmp_path, submit=rule(3))


def test_wrappers_get_numbers_and_may_cut_an_episode_short(taped):
    actions = []

    class Notes(gym.ActionWrapper):
        def action(self, action):
            actions.append(action)
            return action

    run = taped({"a": Draws(3)}, wrappers=[partial(TimeLimit, max_episode_steps=2), Notes])
    assert (column(run, "samples"), actions) == ([2, 2], [run.env.encode(Action(ROOT, "expand"))] * 4)
    assert column(run, "score") == column(taped({"a": Draws(2)}), "score")


def test_a_run_resumes_without_paying_again_and_takes_another_agent(tmp_path):
    def study(agents, model, out=tmp_path / "run"):
        problems = [identity("one"), identity("two")]
        return bench(agents, out, problems=problems, model=model, budget=3, concurrency=1)

    def answer_once(request, draw):
        if "two" in str(request):
            raise KeyboardInterrupt
        return erratic_model().reply(request, draw)

    with pytest.raises(KeyboardInterrupt):
        study({"n": BestOfN}, FakeModel(answer_once))
    assert column(load_run(tmp_path / "run"), "problem") == ["one"]

    first = study({"n": BestOfN}, model := erratic_model())
    assert model.calls and all("two" in str(request) for request, _ in model.calls)
    assert first.episodes == study({"n": BestOfN}, erratic_model(), None).episodes

    both = study({"one draw": Draws}, model := erratic_model())
    assert not model.calls  # they share their draws
    assert [row for row in both.episodes if row["agent"] == "n"] == first.episodes
    assert column(both, "agent") == ["n", "one draw"] * 2
    assert load_run(tmp_path / "run").episodes == both.episodes


@pytest.mark.parametrize(
    ("agent", "changes", "cause"),
    [(Draws(2), {}, "have changed"), (Asks(1), {}, "have changed"), (Draws(1), {"budget": 5}, "budget = 8")],
    ids=["arguments", "code", "settings"],
)
def test_a_changed_run_is_refused_and_kept(taped, tmp_path, agent, changes, cause):
    before = taped({"a": Draws(1)}, tmp_path)
    with pytest.raises(CodegymError, match=cause):
        taped({"a": agent}, tmp_path, **changes)
    assert load_run(tmp_path).episodes == taped({"a": Draws(1)}, tmp_path).episodes == before.episodes


def test_a_class_that_was_typed_at_a_prompt_is_known_by_its_code(taped, tmp_path):
    def typed(move):
        scope = {"__name__": "__main__", "Action": Action}
        exec(
            f"class Mine:\n def reset(self, rng): pass\n def act(self, _): return Action(0, {move!r})", scope
        )
        return {"mine": scope["Mine"]}

    assert taped(typed("expand"), tmp_path).episodes == taped(typed("expand"), tmp_path).episodes
    with pytest.raises(CodegymError, match="have changed"):
        taped(typed("expand@small"), tmp_path)


def test_a_live_study_runs_inside_an_event_loop_and_shows_as_a_table(tmp_path):
    async def cell():
        arguments = {"problems": [identity()], "tape": tmp_path / "a.tape"}
        record(model=erratic_model(), shape="expand=2", **arguments)
        return bench({"<b>": BestOfN}, **arguments)

    run = asyncio.run(cell())
    assert "<table" in run._repr_html_() and "&lt;b&gt;" in run._repr_html_()
    assert f"{run.episodes[0]['score']:.2f}" in repr(run)


@pytest.mark.parametrize("agent", [REx, Draws])
def test_run_episode_plays_what_bench_plays_through_any_wrapper(taped, mixed_tape, agent):
    env = RecordEpisodeStatistics(gym.make("CodeGym-v1", visible=0.5, **mixed_tape))
    earned = run_episode(env, agent(), seed=0, options={"problem": "two", "repeat": 0})
    assert list(env.return_queue) == [earned]
    if agent is Draws:
        assert earned == taped({"a": agent}).episodes[1]["score"]


def test_run_episodes_seed_fixes_the_agent_too(mixed_tape):
    env = gym.make("CodeGym-v1", visible=0.5, dollar_price=1, **mixed_tape)
    first, second = ([run_episode(env, RandomAgent(), seed=seed) for seed in range(5)] for _ in range(2))
    assert first == second and len(set(first)) > 1
    with pytest.raises(CodegymError, match="Agents play CodeGym-v1"):
        run_episode(gym.make("CodeGymFlat-v1", **mixed_tape), REx())
