"""Language models behind one small protocol."""

from codegym.models.protocol import Message, Model, ModelError, PromptTooLongError, Reply, Request
from codegym.models.specs import open_model as open_model

__all__ = [
    "Message",
    "Model",
    "ModelError",
    "PromptTooLongError",
    "Reply",
    "Request",
]
