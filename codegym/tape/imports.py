"""Trees that were grown elsewhere. Their prompts are unknown, so their pools are named for their place."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import msgspec

from codegym.models import Reply
from codegym.models.completions import CHARACTERS_PER_TOKEN
from codegym.models.prices import Price
from codegym.problems.samples import Sample
from codegym.tape.cards import ModelCard, card_named, cards_on, check_price_names, label_for
from codegym.tape.filling import Grown, shapes_of
from codegym.tape.keys import IMPORTED, digest, tree_key
from codegym.tape.replies import row_of
from codegym.tape.store import Row, Tape, TapeError
from codegym.tape.trees import Pool, StoredNode, StoredTree, every_tree

TYPICAL_TOKENS = 600
OF_A_PROBLEM = "id", "description", "entry_point", "starter", "split", "difficulty", "features"

Passes = Callable[[Sample], bool]
"""Whether a sample with a text passes all the tests that can be visible."""


@dataclass
class Import:
    """What became of one model's samples."""

    card: ModelCard
    problems: int
    filled: int
    """How many of them fill its default shape."""
    added: int
    estimated: int

    def __str__(self) -> str:
        short = self.problems - self.filled
        return (
            f"{self.card.label}: {self.card.imported:,} samples for {self.problems:,} problems, "
            f"at the shape {self.card.shape}."
            + f" It leaves out {short:,} with too few; a smaller --shape plays them." * bool(short)
            + f" The tokens of {self.estimated:,} are estimated." * bool(self.estimated)
        )


def import_samples(
    tape: Tape,
    samples: Iterable[Sample],
    model: str,
    prices: Mapping[str, Price] = {},
    passes: Passes = lambda sample: True,
    meta: Mapping[str, object] = {},
) -> list[Import]:
    """All or nothing. `model` is for the samples that name none, and `meta` has more rows to add."""
    cards = cards_on(tape) if tape.exists else []
    needs_prices = bool(prices) or any(card.price for card in cards)
    billed: dict[str, list[Sample]] = defaultdict(list)
    by_tree: dict[tuple[str, str | None], list[Sample]] = defaultdict(list)
    firsts: dict[str, Sample] = {}
    for sample in samples:
        by_tree[sample.problem.id, sample.problem.entry_point].append(sample)
        firsts.setdefault(sample.model or model, sample)
        if sample.dollars is not None:
            billed[sample.model or model].append(sample)
    card_of = {name: _card(name, first.place, firsts, cards) for name, first in firsts.items()}
    own_prices = {card_of[name].label: _price_of(own) for name, own in billed.items()}
    for name, card in card_of.items():
        if (
            card.label not in own_prices
            and (needs_prices or own_prices)
            and not (card.look_up(prices) or card.price)
        ):
            raise TapeError(
                f"{firsts[name].place}: the model {card.name!r} has no price, and others have. "
                "Give it one, with `prices` or --prices."
            )
    check_price_names(prices, list(card_of.values()), cards)

    labels: dict[str | None, str] = {name: card.label for name, card in card_of.items()}
    labels[None] = labels.get(model, "")
    rows: list[Row] = [("meta", key, json.dumps(value)) for key, value in meta.items()]
    added, estimated, holds_out = Counter[str](), Counter[str](), set[str]()
    grown: dict[str, list[Grown]] = {}
    for (id, entry_point), own in by_tree.items():
        graft = _Graft(StoredTree(tape, key := tree_key(id, entry_point)), own, labels)
        rows += graft.rows
        if not (problem := own[0].problem).tests:  # nothing else may know of it
            rows.append(
                (
                    "meta",
                    f"problem/{key}",
                    json.dumps({name: getattr(problem, name) for name in OF_A_PROBLEM}),
                )
            )
            if texts := [sample for sample in own if sample.score is None]:
                raise TapeError(f"{texts[0].place}: {id} has no tests to judge it by. Give only its outcome.")
        for sample in own:
            estimated[labels[sample.model]] += _is_estimated(sample)
            holds_out.update([labels[sample.model]] * (sample.visible_score not in (None, sample.score)))
        added.update(graft.added)
        grown[key] = graft.grown(passes)
    for tree in every_tree(tape) if tape.exists else ():
        if tree.key not in grown:
            grown[tree.key] = _Graft(tree, [], labels).grown(passes)

    shapes, imports = shapes_of(grown.values()), []
    for place, card in enumerate(cards):
        cards[place] = card = replace(
            card, price=card.look_up(prices) or card.price or own_prices.get(card.label)
        )
        if card.label in estimated:
            usual, largest, problems, filled = shapes[card.label]
            cards[place] = card = replace(
                card,
                imported=card.imported + added[card.label],
                shape=usual,
                largest=largest,
                holds_out=card.holds_out or card.label in holds_out,
            )
            imports.append(Import(card, problems, filled, added[card.label], estimated[card.label]))
    tape.write(rows, replaced=[("meta", key, json.dumps(row)) for key, row in (card.row for card in cards)])
    return imports


def imported_nodes(tree: StoredTree) -> Iterator[tuple[Pool, StoredNode]]:
    for pool in chain.from_iterable(tree.pools.values()):
        if not pool.seen:
            yield from ((pool, node) for _, node in sorted(tree.nodes[pool.name].items()))


class _Graft:
    """The rows that add one problem's samples to its tree."""

    def __init__(self, tree: StoredTree, samples: Sequence[Sample], labels: Mapping[str | None, str]) -> None:
        self.rows: list[Row] = []
        self.added: list[str] = []
        """The model of each new node."""
        self._tree, self._samples = tree, dict[str, Sample]()
        self._nodes = {node.id: (pool, node) for pool, node in imported_nodes(tree)}
        pools: dict[tuple[str, str, str], list[Sample]] = defaultdict(list)
        for sample in samples:
            parent = _id(sample.parent) if sample.parent else ""
            operator = sample.operator or ("repair" if parent else "expand")
            is_fresh = operator == "append" and not parent
            pools[parent, "expand" if is_fresh else operator, labels[sample.model]].append(sample)
        for place, own in pools.items():
            self._add_pool(*place, own)

    def grown(self, passes: Passes) -> list[Grown]:
        """Each node, old or new. It is judged only if its having no child could be for want of one."""
        depths, parents = self._depths(), {pool.parent for pool, _ in self._nodes.values()}

        def is_open(node: StoredNode) -> bool:
            if node.scores:
                return node.scores[0] < 1
            return node.id in parents or (node.id in self._samples and not passes(self._samples[node.id]))

        return [
            Grown(id, pool.parent, depths[id], pool.operator, pool.model, partial(is_open, node))
            for id, (pool, node) in self._nodes.items()
        ]

    def _add_pool(self, parent: str, operator: str, label: str, samples: list[Sample]) -> None:
        problem, key = samples[0].problem, self._tree.key
        name = digest(
            "imported", label, problem.id, *[parent, operator] * bool(parent or operator != "expand")
        )
        pool = Pool(parent, operator, label, name)
        self.rows.append(("trees", f"{key}/pool/{name}", _json(pool)))
        for index, sample in enumerate(samples):
            id = _id(sample.id) if sample.id else f"{IMPORTED}{name}/{index}"
            reply, node = _reply(sample), _node(sample, id, f"{IMPORTED}{key}/{name}/{index}")
            if held := self._tree.node(name, 0, index):
                [(_, before)] = self._tree.exchanges(held)
                if before != reply or held != msgspec.structs.replace(node, origin=held.origin):
                    raise TapeError(
                        f"{sample.place}: the tape holds another sample {index + 1} of {label} for "
                        f"{problem.id}, from {held.origin}. Use another model name or a new tape."
                    )
            elif id in self._nodes:
                raise TapeError(
                    f"{sample.place}: the id {sample.id!r} is repeated in {problem.id}, after "
                    f"{self._nodes[id][1].origin}. Give each row of a task its own."
                )
            else:
                self.rows.append(("replies", node.replies[0], json.dumps(row_of(reply))))
                self.rows.append(("trees", f"{key}/node/{name}/0/{index}", _json(node)))
                self.added.append(label)
            self._nodes[id], self._samples[id] = (pool, node), sample

    def _depths(self) -> dict[str, int]:
        depths = {"": 0}
        for id in self._nodes:
            path: dict[str, None] = {}
            while id not in depths:
                if id in path or id not in self._nodes:
                    sample = self._samples[next(reversed(path))]
                    fault = "leads back to this row" if id in path else "is no id of that task"
                    raise TapeError(
                        f"{sample.place}: the parent {sample.parent!r} in {sample.problem.id} {fault}. "
                        "Name another row's id, or give no parent."
                    )
                path[id], id = None, self._nodes[id][0].parent
            depths |= zip(reversed(path), count(depths[id] + 1))
        return depths


def _card(name: str, place: str, names: Collection[str], cards: list[ModelCard]) -> ModelCard:
    """Adds it to `cards` if it is new. An import's `names` are distinct models, but for their case."""
    if not name.isprintable():
        raise TapeError(f"{place}: the model's name {name!a} has a character that cannot be printed.")
    same = [card for card in cards if card.name.casefold() == name.casefold()]
    if card := card_named(name, same or [card for card in cards if card.name not in names]):
        return card
    taken = {*map(str.casefold, names)} - {name.casefold()} | {card.label.casefold() for card in cards}
    whole = label_for(name.replace("/", "-"))
    labels = chain([label_for(name), whole], (f"{whole}-{number}" for number in count(2)))
    label = next(each for each in labels if each.casefold() not in taken)
    cards.append(card := ModelCard(label, name, prompted=False, place=len(cards)))
    return card


def _price_of(billed: Sequence[Sample]) -> Price:
    """For a model with no list price, what its tokens came to. A call with none counts as typical."""
    replies = map(_reply, billed)
    tokens = sum(reply.prompt_tokens + reply.completion_tokens or TYPICAL_TOKENS for reply in replies)
    each = float(f"{1e6 * sum(sample.dollars or 0 for sample in billed) / tokens:.3g}")
    return Price(each, each)


def _id(name: str) -> str:
    return f"{IMPORTED}#{name}"


def _json(row: msgspec.Struct) -> str:
    return json.dumps(msgspec.to_builtins(row))


def _is_estimated(sample: Sample) -> bool:
    return sample.estimated or None in (sample.prompt_tokens, sample.completion_tokens)


def _reply(sample: Sample) -> Reply:
    def counted(tokens: int | None, characters: int) -> int:
        return math.ceil(characters / CHARACTERS_PER_TOKEN) if tokens is None else tokens

    problem = sample.problem
    return Reply(
        sample.program if sample.reply is None else sample.reply,
        counted(sample.prompt_tokens, len(problem.description + problem.starter)),
        counted(sample.completion_tokens, sample.written),
        estimated=_is_estimated(sample),
        seconds=sample.seconds,
    )


def _node(sample: Sample, id: str, reply: str) -> StoredNode:
    score, visible = sample.score, sample.visible_score
    return StoredNode(
        id,
        [reply],
        origin=sample.origin,
        is_program=sample.reply is None and score is None,
        scores=None if score is None else (score if visible is None else visible, score),
        dollars=sample.dollars,
    )
