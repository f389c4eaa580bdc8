"""Turns `openai:NAME` or `local:NAME` into a model, and tries one."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from codegym.models.local import LocalModel
from codegym.models.protocol import Message, Model, ModelError, Request

PROTOCOL_FIELDS = ("messages", "model", "n", "stream", "stream_options")


def open_model(
    model: str | Model | None,
    base_url: str | None = None,
    prefill: bool = False,
    *,
    key_variable: str | None = None,
    fields: Mapping[str, Any] | None = None,
    timeout: float | None = None,
) -> Model | None:
    """Makes no request and loads no weights.

    `key_variable` names the environment variable that holds the server's key. Without it, OPENAI_API_KEY goes
    to OpenAI and to OPENAI_BASE_URL, and other servers get no key.
    `fields` go into each request, over codegym's own, and one that is None is left out of it.
    `timeout` is how long a server may send no part of a reply. Other models take no notice of it.
    """
    if model is None:
        if base_url or prefill or key_variable or fields:
            raise ModelError(
                "A base URL, prefill, a key variable and fields need a model. Give one as openai:NAME."
            )
        return None
    if not isinstance(model, str):
        if not isinstance(model, Model):
            raise ModelError(f"{model!r} is not a model: it needs `name`, `prefills` and `sample`.")
        if key_variable or fields:
            raise ModelError(f"{model.name} is an object, which takes no key variable or fields. Drop them.")
        return model
    kind, _, name = model.partition(":")
    if kind == "openai" and name:
        # A replay need not wait for the openai package to import.
        from codegym.models.endpoint import Endpoint
        from codegym.models.openai import OpenAIModel

        return OpenAIModel(name, Endpoint(base_url, key_variable, timeout), prefill, _checked(fields))
    if kind == "local" and name:
        if base_url or key_variable:
            raise ModelError(f"A local model has no base URL or key variable. Drop it, or use openai:{name}.")
        return LocalModel(name, fields=_checked(fields))
    raise ModelError(
        f"Unknown model {model!r}. Write openai:NAME for a server, "
        "or local:NAME for a Hugging Face name or a folder."
    )


def check_model(model: Model) -> Iterator[tuple[str, str]]:
    """Each part of a request, and what a server does with it. That takes about ten short requests."""
    from codegym.models.openai import OpenAIModel
    from codegym.models.probe import probe

    if isinstance(model, OpenAIModel):
        yield from probe(model)
    else:
        [reply] = model.sample(Request((Message("user", "Say hello."),), temperature=0, max_tokens=12), 1)
        yield "answers a greeting with", repr(reply.text)


def _checked(fields: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy, as it reads back from JSON."""
    if fields is None:
        return {}
    if not isinstance(fields, Mapping):
        raise ModelError(f'The fields are {fields!r}. Write them as an object, like {{"top_k": 40}}.')
    if reserved := [name for name in PROTOCOL_FIELDS if name in fields]:
        raise ModelError(f"codegym itself decides on `{reserved[0]}`. Take it out of the fields.")
    try:
        return dict(json.loads(json.dumps(dict(fields), allow_nan=False, ensure_ascii=False).encode()))
    except (TypeError, ValueError, RecursionError) as error:
        raise ModelError(f"The fields must be plain JSON ({error}).") from None
