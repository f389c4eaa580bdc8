"""Language models behind one small protocol."""

from codegym.models.local import LocalModel
from codegym.models.protocol import Message, Model, ModelError, PromptTooLongError, Reply, Request
from codegym.models.specs import check_model, open_model

__all__ = [
    "LocalModel",
    "Message",
    "Model",
    "ModelError",
    "PromptTooLongError",
    "Reply",
    "Request",
    "check_model",
    "open_model",
]
