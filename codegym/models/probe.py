"""Finds out what a server really does with each part of a request."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from codegym.models.completions import Answer, Json
from codegym.models.faults import RefusedError
from codegym.models.meter import Meter
from codegym.models.openai import CONTINUE, OpenAIModel
from codegym.models.protocol import ROOM_TO_REASON, Message, Request
from codegym.models.symptoms import MORE_ROOM, is_all_reasoning

STORY = (Message("user", "Tell a long story about any animal."),)
COUNT = (Message("user", "Count from 1 to 12, with commas."),)
COUNTED_SO_FAR = "1, 2, 3, 4, 5,"
CAP = 12
EMPTY = "cannot tell, as the replies were empty"
REASONS = "comes first and counts towards --max-tokens; the temperature may not apply"


class Finding(NamedTuple):
    subject: str
    behaviour: str


def probe(model: OpenAIModel) -> Iterator[Finding]:
    """Makes about ten short requests. Raises if the server does not answer the first."""
    request = Request(STORY, max_tokens=CAP, top_p=1)
    body, first = model.exchange(request, 1, Meter())
    for name in request.sampling:
        if name not in body | model.fields:
            yield Finding(name, "refused, so the server's own applies")
    reasoning = REASONS if first.has_reasoning else "none seen"
    if _only_reasons(first, request) and not first.has_reasoning:  # it may be hidden
        body, first = model.exchange(request := Request(COUNT, max_tokens=ROOM_TO_REASON), 1, Meter())
        reasoning = f"uses all the tokens. {MORE_ROOM}" if _only_reasons(first, request) else REASONS
    yield Finding("streaming", _streaming(body, first))
    yield Finding("reasoning", reasoning)
    yield Finding("usage", "reported" if all(first.usage[:2]) else "missing, so tokens are estimated")
    yield Finding("price", _price(model, first))
    checks: dict[str, Callable[[], str]] = {
        "max_tokens": lambda: _cap(model, "max_tokens"),
        "max_completion_tokens": lambda: _cap(model, "max_completion_tokens"),
        "n": lambda: _choices(model),
        "seed": lambda: _seeds(model),
        "prefill": lambda: _prefill(model),
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, check())
        except RefusedError:
            yield Finding(subject, "refused")


def _streaming(body: Json, answer: Answer) -> str:
    if not answer.is_streamed:
        return f"{'ignored' if 'stream' in body else 'refused'}, so a gateway may cut a long reply"
    return "honoured" if answer.usage.completion_tokens else "has no usage, so replies are asked for whole"


def _price(model: OpenAIModel, answer: Answer) -> str:
    billed = "; the server says what it bills" * (answer.usage.dollars is not None)
    return f"{model.tariff or 'not known: --prices gives one'}{billed}"


def _only_reasons(answer: Answer, request: Request) -> bool:
    return any(map(is_all_reasoning, answer.replies(request)))


def _ask(model: OpenAIModel, messages: tuple[Message, ...] = STORY, **changes: Any) -> Answer:
    """Sends the changes as they are, with no adapting to what the server says of them."""
    body = model.body(Request(messages, temperature=1, max_tokens=CAP), 1) | changes
    return model.endpoint.post({name: value for name, value in body.items() if value is not None}, Meter())


def _text(answer: Answer) -> str:
    return "".join(choice.written for choice in answer.choices[:1])


def _cap(model: OpenAIModel, parameter: str) -> str:
    caps: dict[str, Any] = {"max_tokens": None, "max_completion_tokens": None, parameter: CAP}
    answer = _ask(model, **caps)
    return (
        "honoured"
        if max(answer.usage.completion_tokens, len(_text(answer).split())) <= CAP + 1
        else "ignored"
    )


def _choices(model: OpenAIModel) -> str:
    answer = _ask(model, n=2)
    if len(answer.choices) == 1 and not _text(answer):
        return EMPTY
    if answer.counts_one_choice:
        return "only one choice's tokens are counted, so each sample is a request"
    return "honoured" if len(answer.choices) == 2 else "ignored, so each sample is a request"


def _seeds(model: OpenAIModel) -> str:
    first, again, *others = (_text(_ask(model, seed=seed)) for seed in (1, 1, 2, 3))
    if not first:
        return EMPTY
    if first != again:
        return "ignored: one seed gave two replies"
    return (
        "honoured"
        if {first} != set(others)
        else "every reply is the same: the server does not seem to sample"
    )


def _prefill(model: OpenAIModel) -> str:
    answer = _ask(model, (*COUNT, Message("assistant", COUNTED_SO_FAR)), **CONTINUE)
    content = "".join(choice.content or "" for choice in answer.choices[:1])
    goes_on = content.removeprefix(COUNTED_SO_FAR).strip().startswith("6")
    return "continued, so --prefill can be used" if goes_on else "not continued, so leave --prefill off"
