"""Trees that were grown elsewhere. Their prompts are unknown, so their pools are named for their place."""

import json
import math
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import msgspec

from codegym.models import Reply
from codegym.models.completions import CHARACTERS_PER_TOKEN
from codegym.models.prices import Price, Tariff
from codegym.problems import Problem
from codegym.problems.samples import Sample
from codegym.tape.cards import ModelCard, card_named, card_rows, cards_on, check_price_names, label_for
from codegym.tape.filling import Grown, shapes_of
from codegym.tape.keys import IMPORTED, digest, tree_key
from codegym.tape.replies import row_of
from codegym.tape.store import Row, Tape, TapeError
from codegym.tape.trees import Pool, StoredNode, StoredTree, every_tree

TYPICAL_TOKENS = 300
"""Of a prompt or a reply whose text is not known."""
OF_A_PROBLEM = "id", "description", "entry_point", "starter", "split", "difficulty", "features"

Passes = Callable[[str, str, bool], bool]
"""Whether a text passes all the tests that can be visible, given its tree's key and if it is a program."""


class _ConflictError(TapeError):
    """A row differs from the node that it stands for."""


@dataclass
class Import:
    """What became of one model's samples."""

    card: ModelCard
    problems: int
    filled: int
    """How many of them fill its default shape."""
    added: int
    repeated: int
    """How many of its rows the tape held."""
    estimated: int
    unoffered: int
    """How many are of moves that its default shape lacks."""
    shown: int
    """How many have no visible score of their own, where others hold theirs out."""

    def __str__(self) -> str:
        short = self.problems - self.filled
        return (
            f"{self.card.label}: {self.card.imported:,} samples for {self.problems:,} problems, "
            f"at the shape {self.card.shape}."
            + f" It leaves out {short:,} with too few; a smaller --shape plays them." * bool(short)
            + f" {self.repeated:,} were there already; rows of a new run need new ids." * bool(self.repeated)
            + f" The tokens of {self.estimated:,} are estimated." * bool(self.estimated)
            + f" {self.unoffered:,} are not played: too few nodes have such a child." * bool(self.unoffered)
            + f" {self.shown:,} have no visible_score, so agents see their score." * bool(self.shown)
        )


def import_samples(
    tape: Tape,
    samples: Iterable[Sample],
    model: str,
    prices: Mapping[str, Price] = {},
    passes: Passes | None = None,
    meta: Mapping[str, object] = {},
) -> list[Import]:
    """All or nothing. `model` is for the samples that name none, and `meta` has more rows to add."""
    by_tree: dict[tuple[str, str | None], list[Sample]] = defaultdict(list)
    by_name: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_tree[sample.problem.id, sample.problem.entry_point].append(sample)
        by_name[sample.model or model].append(sample)
    cards, labels = _cards(cards_on(tape) if tape.exists else [], by_name, prices)
    given, estimated, shown = Counter[str](), Counter[str](), Counter[str]()
    for name, own in by_name.items():
        given[labels[name]] += len(own)
        estimated[labels[name]] += sum(map(_is_estimated, own))
        shown[labels[name]] += sum(each.score is not None and each.visible_score is None for each in own)
        if any(each.visible_score not in (None, each.score) for each in own):
            cards[labels[name]] = replace(cards[labels[name]], holds_out=True)

    def grafted(is_another_run: bool) -> tuple[list[Row], list[Row], dict[str, list[Grown]]]:
        rows: list[Row] = [("meta", key, json.dumps(value)) for key, value in meta.items()]
        described, grown = [], {}
        for problem, own in by_tree.items():
            graft = _Graft(StoredTree(tape, key := tree_key(*problem)), is_another_run)
            rows += graft.add(own, lambda sample: labels[sample.model or model])
            grown[key] = graft.grown(passes)
            if not own[-1].problem.tests:  # nothing else may know of it
                described.append(graft.described(own[-1].problem))
        return rows, described, grown

    try:
        rows, described, grown = grafted(is_another_run=False)
    except (
        _ConflictError
    ):  # so it is no copy of an earlier file, and outcomes that are equal are so by chance
        rows, described, grown = grafted(is_another_run=True)
    others = (tree for tree in every_tree(tape) if tree.key not in grown) if tape.exists else ()
    fillings = shapes_of(chain(grown.values(), grown_in(others, passes)), list(cards))

    imports = []
    for label in filter(given.__contains__, cards):
        nodes, shape, largest, problems, filled, unoffered = fillings[label]
        added = nodes - cards[label].imported
        cards[label] = replace(cards[label], imported=nodes, shape=shape, largest=largest)
        seen = shown[label] * any(card.holds_out for card in cards.values())
        counts = added, given[label] - added, estimated[label], unoffered, seen
        imports.append(Import(cards[label], problems, filled, *counts))
    tape.write(rows, replaced=[*described, *card_rows(cards.values())])
    return imports


def grown_in(trees: Iterable[StoredTree], passes: Passes | None = None) -> Iterator[list[Grown]]:
    return (_Graft(tree).grown(passes) for tree in trees)


def imported_nodes(tree: StoredTree) -> Iterator[tuple[Pool, StoredNode]]:
    for pool in chain.from_iterable(tree.pools.values()):
        if not pool.seen:
            yield from ((pool, node) for _, node in sorted(tree.nodes[pool.name].items()))


class _Graft:
    """One problem's imported nodes: those on the tape, and those that are about to be."""

    def __init__(self, tree: StoredTree, is_another_run: bool = False) -> None:
        self._tree, self._samples, self._is_another_run = tree, dict[str, Sample](), is_another_run
        self._nodes = {node.id: (pool, node) for pool, node in imported_nodes(tree)}

    def add(self, samples: Sequence[Sample], label_of: Callable[[Sample], str]) -> Iterator[Row]:
        """The rows to write."""
        problem = samples[-1].problem  # the last knows what all the rows said of it
        ids = {*self._nodes, *(_id(sample.id) for sample in samples if sample.id)}
        pools: dict[tuple[str, str, str], list[Sample]] = defaultdict(list)
        for sample in samples:
            if sample.score is None and not problem.tests:
                raise TapeError(
                    f"{sample.place}: {problem.id} has no tests to judge it by. Give only its outcome."
                )
            parent = _id(sample.parent) if sample.parent else ""
            if parent not in ids:  # pandas saves a column of integers with gaps as floats
                parent = parent.removesuffix(".0")
            operator = sample.operator or ("repair" if parent else "expand")
            is_fresh = operator == "append" and not parent
            pools[parent, "expand" if is_fresh else operator, label_of(sample)].append(sample)
        for place, own in pools.items():
            yield from self._add_pool(*place, own)

    def described(self, problem: Problem) -> Row:
        """With what earlier imports said of it, which comes first."""
        tape, key = self._tree.tape, f"problem/{self._tree.key}"
        before = (tape.exists and tape.get("meta", key)) or {}
        known = {name: before.get(name) or getattr(problem, name) for name in OF_A_PROBLEM}
        return "meta", key, json.dumps(known | {"features": {**problem.features, **known["features"]}})

    def grown(self, passes: Passes | None) -> list[Grown]:
        """A node is judged only if its having no child could be for want of one."""
        depths, parents = self._depths(), {pool.parent for pool, _ in self._nodes.values()}

        def is_open(node: StoredNode) -> bool:
            if node.scores:
                return node.scores[0] < 1
            if node.id in parents or not passes:
                return node.id in parents
            sample = self._samples.get(node.id)
            reply = _reply(sample) if sample else next(self._tree.exchanges(node))[1]
            return not passes(self._tree.key, reply.text, node.is_program)

        return [
            Grown(id, pool.parent, depths[id], pool.operator, pool.model, partial(is_open, node))
            for id, (pool, node) in self._nodes.items()
        ]

    def _add_pool(self, parent: str, operator: str, label: str, samples: list[Sample]) -> Iterator[Row]:
        problem, key = samples[0].problem, self._tree.key
        name = digest(
            "imported", label, problem.id, *[parent, operator] * bool(parent or operator != "expand")
        )
        pool = Pool(parent, operator, label, name)
        yield "trees", f"{key}/pool/{name}", _json(pool)
        held = {node.id: index for (_, index), node in sorted(self._tree.nodes[name].items())}
        unnamed, free = self._unnamed(held, samples), count(len(held))
        for sample in samples:
            same = _id(sample.id) if sample.id else next(unnamed, "")
            index = held.pop(same) if same in held else next(free)
            id = _id(sample.id) if sample.id else f"{IMPORTED}{name}/{index}"
            reply, node = _reply(sample), _node(sample, id, f"{IMPORTED}{key}/{name}/{index}")
            if stored := self._tree.node(name, 0, index):
                [(_, before)] = self._tree.exchanges(stored)
                if before != reply or stored != msgspec.structs.replace(node, origin=stored.origin):
                    raise _ConflictError(
                        f"{sample.place}: the tape holds another sample {index + 1} of {label} for "
                        f"{problem.id}, from {stored.origin}. Use another model name or a new tape."
                    )
            elif id in self._nodes:
                raise TapeError(
                    f"{sample.place}: the id {sample.id!r} is repeated in {problem.id}, after "
                    f"{self._nodes[id][1].origin}. Give each row of a task its own."
                )
            else:
                yield "replies", node.replies[0], json.dumps(row_of(reply))
                yield "trees", f"{key}/node/{name}/0/{index}", _json(node)
            self._nodes[id], self._samples[id] = (pool, node), sample

    def _unnamed(self, held: Iterable[str], samples: list[Sample]) -> Iterator[str]:
        """Those that rows with no id stand for, in turn."""
        nodes = (self._nodes[id][1] for id in held if not id.startswith(_id("")))
        if self._is_another_run:
            file = _file_of(samples[0].origin)
            nodes = (node for node in nodes if not node.scores or _file_of(node.origin) == file)
        return iter([node.id for node in nodes])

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


def _cards(
    cards: list[ModelCard], samples: Mapping[str, list[Sample]], prices: Mapping[str, Price]
) -> tuple[dict[str, ModelCard], dict[str, str]]:
    """By label, the tape's cards and the new ones, with their prices; and the label of each name."""
    used = {name: _card(name, own[0].place, samples, cards) for name, own in samples.items()}
    billed = {used[name].label: _price_of(own) for name, own in samples.items()}
    priced = {
        card.label: replace(card, price=price, price_source="")
        if (price := card.look_up(prices))
        else card.priced(None if card.price else billed.get(card.label))
        for card in cards
    }
    for name, card in used.items():
        if not priced[card.label].price and (prices or any(each.price for each in priced.values())):
            raise TapeError(
                f"{samples[name][0].place}: the model {card.name!r} has no price, and others have. "
                "Give it one, with `prices` or --prices."
            )
    check_price_names(prices, list(used.values()), cards)
    return priced, {name: card.label for name, card in used.items()}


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


def _price_of(samples: Sequence[Sample]) -> Tariff | None:
    """For a model with no list price, what its tokens came to."""
    if not (billed := [sample for sample in samples if sample.dollars is not None]):
        return None
    tokens = sum(each.prompt_tokens + each.completion_tokens or 1 for each in map(_reply, billed))
    each = float(f"{1e6 * sum(sample.dollars or 0 for sample in billed) / tokens:.3g}")
    return Tariff(Price(each, each), source="what its samples were billed")


def _id(name: str) -> str:
    return f"{IMPORTED}#{name}"


def _file_of(origin: str) -> str:
    return origin.rstrip(string.digits)


def _json(row: msgspec.Struct) -> str:
    return json.dumps(msgspec.to_builtins(row))


def _is_estimated(sample: Sample) -> bool:
    return sample.estimated or None in (sample.prompt_tokens, sample.completion_tokens)


def _reply(sample: Sample) -> Reply:
    def counted(tokens: int | None, characters: int) -> int:
        unknown = TYPICAL_TOKENS * (sample.score is not None)  # or a price would charge an outcome nothing
        return (math.ceil(characters / CHARACTERS_PER_TOKEN) or unknown) if tokens is None else tokens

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
