import threading

from codegym.problems import load_problems
from codegym.stability.drawing import Design, draw
from codegym.tape import Executions, ModelCard, Replies, Tape
from tests.fakes import FakeModel


def test_eight_problems_are_asked_at_once_and_finished_when_time_runs_out(judge):
    time_is_up = threading.Event()
    all_have_asked = threading.Barrier(8 * 30, action=time_is_up.set, timeout=30)

    def reply(request, draw):
        all_have_asked.wait()
        return "No code."

    model, problems = FakeModel(reply), load_problems("starter")[:12]
    design = Design(["direct", "plan"], [0, 1, 2], ["separate"])
    replies = Replies(tape := Tape(), ModelCard.of(model), model)
    results = draw(problems, design, replies, Executions(tape, judge), 256, lambda: not time_is_up.is_set())

    finished = [result[design.conditions[0]].measures.task_id for result in results]
    assert finished == [problem.id for problem in problems[:8]]
    assert model.samples == 8 * 30
