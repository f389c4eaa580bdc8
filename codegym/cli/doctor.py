"""`codegym doctor`."""

from dataclasses import dataclass

from codegym.cli.terminal import show
from codegym.errors import CodegymError
from codegym.judge import abilities, protections
from codegym.models import Message, Model, Request, open_model
from codegym.models.openai import OpenAIModel
from codegym.models.probe import probe
from codegym.models.specs import fields_from_json


@dataclass
class DoctorCommand:
    """Tries each protection of the sandbox, and shows what a server does with each part of a request."""

    model: str | None = None
    """openai:NAME or local:NAME, to check with about ten short requests."""
    base_url: str | None = None
    """The server's address, such as http://127.0.0.1:8000/v1."""
    key_variable: str | None = None
    """The environment variable that holds the server's key. By default OPENAI_API_KEY."""
    fields: str | None = None
    """JSON to add to each request, such as '{"reasoning_effort": "low"}'. A null is not sent."""
    timeout: float | None = None
    """Seconds to wait for an answer from the server. By default 600."""

    def run(self) -> None:
        fields = fields_from_json(self.fields)
        model = open_model(
            self.model, self.base_url, key_variable=self.key_variable, fields=fields, timeout=self.timeout
        )
        found = [*protections(), *abilities()]
        show("A generated program:")
        for protection in found:
            show(f"  {'ok' if protection.holds else 'FAILED':8}{protection.name:34}{protection.detail}")
        if model:
            _check(model)
        if not all(protection.holds for protection in found):
            raise CodegymError(
                "The sandbox does not hold here. Tapes still replay. To run new programs, use Linux with "
                "Landlock and libseccomp, or pass --no-sandbox on a machine that you can afford to lose."
            )


def _check(model: Model) -> None:
    show("", f"{model.name}:")
    if isinstance(model, OpenAIModel):
        for subject, behaviour in probe(model):
            show(f"  {subject:24}{behaviour}")
    else:
        [reply] = model.sample(Request((Message("user", "Say hello."),), temperature=0, max_tokens=12), 1)
        show(f"  answers a greeting with {reply.text!r}")
