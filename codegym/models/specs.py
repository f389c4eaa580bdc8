"""Turns `openai:NAME` or `local:NAME` into a model."""

from codegym.models.local import LocalModel
from codegym.models.protocol import Model, ModelError


def open_model(model: str | Model | None, base_url: str | None = None, prefill: bool = False) -> Model | None:
    """Makes no request and loads no weights."""
    if model is None:
        if base_url or prefill:
            raise ModelError("A base URL and prefill need a model. Give one as openai:NAME.")
        return None
    if not isinstance(model, str):
        if not isinstance(model, Model):
            raise ModelError(f"{model!r} is not a model: it needs `name`, `prefills` and `sample`.")
        return model
    kind, _, name = model.partition(":")
    if kind == "openai" and name:
        # The openai package is slow to import.
        from codegym.models.endpoint import Endpoint
        from codegym.models.openai import OpenAIModel

        return OpenAIModel(name, Endpoint(base_url), prefill)
    if kind == "local" and name:
        if base_url:
            raise ModelError(f"A local model has no address. Drop the base URL, or use openai:{name}.")
        return LocalModel(name)
    raise ModelError(
        f"Unknown model {model!r}. Write openai:NAME for a server, "
        "or local:NAME for a Hugging Face name or a folder."
    )
