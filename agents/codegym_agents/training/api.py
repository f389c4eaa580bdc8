"""Training from Python. `codegym train` is a thin layer over it."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegym import CodegymError
from codegym.env.env import CodeGymV1Env
from codegym.search.settings import SettingsError
from codegym.study import Caps, Run
from codegym.study.completing import how_to_complete
from codegym.study.envs import ENV_ID, make_env
from codegym_agents.policy_files import PolicyError
from codegym_agents.priced.market import Market
from codegym_agents.priced.policy import PricedPolicy
from codegym_agents.priced.profiles import measure
from codegym_agents.training.baselines import Rivals
from codegym_agents.training.folds import folds_of, play_unseen, round_prices, without_fold
from codegym_agents.training.hyperparameters import Hyperparameters

if TYPE_CHECKING:
    from codegym_agents.training.trainer import Round


def train(
    out: str | os.PathLike[str],
    *,
    env: str | CodeGymV1Env | Sequence[CodeGymV1Env] = ENV_ID,
    seed: int = 0,
    limit: int | None = None,
    caps: Caps | None = None,
    on_round: Callable[["Round"], None] = lambda done: None,
    **arguments: Any,
) -> PricedPolicy:
    """Trains a policy into out/policy.npz, and resumes there. `arguments` are the env's, or hyperparameters.

    An env that is made here is trained on its train split, if it has one and no `split` is named. One policy
    can be trained on several envs.
    """
    trainer, hyper, folder = _trainer(), _hyperparameters(arguments), Path(out)
    with ExitStack() as stack:

        def opened(each: str | CodeGymV1Env) -> CodeGymV1Env:
            made = stack.enter_context(make_env(each, **arguments))
            (caps or Caps()).limit(made)
            return made

        envs = [opened(each) for each in ([env] if isinstance(env, str | CodeGymV1Env) else env)]
        if isinstance(env, str) and not arguments.get("split") and (part := _split(envs[0], "train")):
            envs, arguments = [part], arguments | {"split": "train"}
        envs = [make_env(each, limit, seed) for each in envs]
        for each in envs:
            _check_complete(each, arguments | {"limit": limit, "seed": seed})
        for done in trainer.train(envs, folder, hyper, seed):
            on_round(done)
    return PricedPolicy.load(folder / "policy.npz")


def cross_validate(
    out: str | os.PathLike[str],
    folds: int = 4,
    *,
    env: str | CodeGymV1Env = ENV_ID,
    seed: int = 0,
    seeds: int = 1,
    limit: int | None = None,
    dollar_prices: Sequence[float] = (),
    repeats: int = 5,
    on_round: Callable[["Round"], None] = lambda done: None,
    **arguments: Any,
) -> Run:
    """For each fold, trains a policy, and tunes a plan, a cascade and the best model, on the other problems.

    `out` becomes a run folder of their episodes on the fold, at each of `dollar_prices`, with the policies in
    fold-0 and so on. By default the prices are five that span the trade-off. With several `seeds`, each fold
    has so many policies, and each repeat is played by one of them.
    """
    trainer, hyper, folder = _trainer(), _hyperparameters(arguments), Path(out)
    with make_env(env, limit, **arguments) as whole, trainer.held(folder):
        if not all(0 <= price < float("inf") for price in dollar_prices):
            raise SettingsError(f"The dollar prices are {list(dollar_prices)}; each must be at least 0.")
        if seeds < 1:
            raise SettingsError(f"seeds is {seeds}; it must be at least 1.")
        fold_of = folds_of(whole, folds)
        _check_complete(whole, arguments | {"limit": limit})
        offered = {card.label: card.price for card in whole.setup.models}
        prices = dollar_prices or round_prices(Market(offered, measure(whole)).dearest)

        def trained(fold: int, later: int) -> PricedPolicy:
            own = folder / (f"fold-{fold}" + f"-seed-{seed + later}" * bool(later))
            for done in trainer.train([without_fold(whole, fold_of, fold)], own, hyper, seed + later):
                on_round(done)
            return PricedPolicy.load(own / "policy.npz")

        policies = [[trained(fold, later) for later in range(seeds)] for fold in range(folds)]
        return play_unseen(whole, policies, prices, folder, repeats)


def ceiling(env: CodeGymV1Env, dollar_price: float) -> tuple[float, float]:
    """The mean reward before prices, and the dollars, of one who sees each fresh program before paying."""
    return Rivals(env).ceiling(dollar_price)


def _check_complete(env: CodeGymV1Env, arguments: dict[str, Any]) -> None:
    if not all(map(env.is_complete, env.problem_ids)):
        raise PolicyError(f"Training replays a complete tape. {how_to_complete(env, arguments)}")


def _trainer() -> Any:
    if not find_spec("torch"):
        raise CodegymError('Training needs the "train" extra. In the checkout: pip install ".[train]"')
    from codegym_agents.training import trainer  # PyTorch takes seconds to import

    return trainer


def _hyperparameters(arguments: dict[str, Any]) -> Hyperparameters:
    """Takes them out of the arguments."""
    names = [field.name for field in fields(Hyperparameters) if field.name in arguments]
    return Hyperparameters(**{name: arguments.pop(name) for name in names})


def _split(env: CodeGymV1Env, name: str) -> CodeGymV1Env | None:
    chosen = [problem.id for problem in env.setup.problems.values() if problem.split == name]
    return env.on(chosen) if chosen else None
