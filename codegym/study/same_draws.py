"""Keeps a run from going on with other draws than those that its episodes met."""

from collections.abc import Iterable, Mapping

from codegym.env.env import CodeGymV1Env
from codegym.search import ROOT
from codegym.search.episode import Episode
from codegym.study.cached_tapes import server_of
from codegym.study.details import Details, written
from codegym.study.rows import EpisodeRow, Step
from codegym.tape import TapeMissError, digest


def origins(env: CodeGymV1Env) -> dict[str, dict[str, str | None]]:
    """By model, the tape that has its replies, and a hash of its server's address if it is live."""
    return {
        label: {"tape": each.home.id, "server": (server := server_of(each.model)) and digest(server)[:16]}
        for label, each in env.setup.sources.replies.items()
    }


def other_draws(env: CodeGymV1Env, rows: Iterable[EpisodeRow], details: Mapping[str, Details]) -> str | None:
    """Names the first stored node that the env's tape lacks or has otherwise. No model is asked.

    A tape's id would not do, since its copies share it and may have grown apart.
    """
    sources, problem_id = env.setup.sources, None
    for row in sorted(rows, key=lambda row: row.problem):
        if row.problem not in env.problems:
            continue
        if row.problem != problem_id:
            source, problem_id = sources.unpaid(env.problems[row.problem]), row.problem
        episode = Episode(source, env.setup.rules, sources.draws(env.problems[row.problem], row.repeat))
        for step in row.steps:
            if not _comes_again(episode, step, details.get(step.details)):
                return f"{step.model} on {row.problem}"
    return None


def _comes_again(episode: Episode, step: Step, kept: Details | None) -> bool:
    is_fresh = step.parent == ROOT and step.counted_as == "expand"
    names = [f"{name}@{step.model}" for name in (("expand", "append") if is_fresh else [step.operator])]
    moves = episode.moves
    numbers = (moves.number(step.parent, moves.names.index(name)) for name in names if name in moves.names)
    if (number := next((each for each in numbers if episode.legal[each]), None)) is None:
        return False
    try:
        episode.take(number)
    except TapeMissError:
        return False
    child = episode.tree.contents[-1]
    texts = [request.prefill + reply.text for request, reply in child.attempt.exchanges]
    return (
        child.attempt.cost.tokens == step.tokens
        and (child.attempt.outcome is None or child.score == step.score)
        and (kept is None or written(kept) == texts)
    )
