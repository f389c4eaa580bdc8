"""`codegym doctor`."""

from dataclasses import dataclass

from codegym import CodegymError, show
from codegym.cli.options import fields_from_json
from codegym.judge import check_sandbox
from codegym.models import check_model, open_model


@dataclass
class DoctorCommand:
    """Tries each protection of the sandbox, and shows what a server does with each part of a request."""

    model: str | None = None
    """openai:NAME or local:NAME, to check with about ten short requests."""
    base_url: str | None = None
    """The server's address, such as http://127.0.0.1:8000/v1."""
    key_variable: str | None = None
    """The environment variable that holds the server's key. OPENAI_API_KEY goes unnamed only to OpenAI
    and to OPENAI_BASE_URL."""
    fields: str | None = None
    """JSON to add to each request, such as '{"reasoning_effort": "low"}'. A null is not sent."""
    timeout: float | None = None
    """Seconds that the server may send no part of a reply. By default 600."""

    def run(self) -> None:
        fields = fields_from_json(self.fields)
        model = open_model(
            self.model, self.base_url, key_variable=self.key_variable, fields=fields, timeout=self.timeout
        )
        found = check_sandbox()
        show("A generated program:")
        for protection in found:
            show(f"  {'ok' if protection.holds else 'FAILED':8}{protection.name:34}{protection.detail}")
        if model:
            show("", f"{model.name}:")
            for subject, behaviour in check_model(model):
                show(f"  {subject:24}{behaviour}")
        if not all(protection.holds for protection in found):
            raise CodegymError(
                "The sandbox does not hold here. Tapes still replay. To run new programs, use Linux with "
                "Landlock and libseccomp, or pass --no-sandbox on a machine that you can afford to lose."
            )
