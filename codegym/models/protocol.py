"""What codegym asks of a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, Self, runtime_checkable

from codegym.errors import CodegymError

OPENAI_URL = "https://api.openai.com/v1"

SMALL_CAP = 1024
ROOM_TO_REASON = 32_768
"""A server's default token cap. OpenAI advises 25,000 or more for a model that reasons."""
LONGEST_REPLY = 1_000_000
"""In characters."""


class ModelError(CodegymError):
    """The model gave no reply. It is never stored on a tape, and never scored."""


class PromptTooLongError(ModelError):
    """The model cannot take this one prompt: it does not fit the context, or moderation turns it down."""

    fails_alone = True


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    prefill: str = ""
    """How the reply begins. Only a model that `prefills` is given one."""
    stop: tuple[str, ...] = ()
    """Text at which the model may stop early. It is left out of the reply."""
    temperature: float = 0.8
    max_tokens: int = SMALL_CAP
    top_p: float | None = None
    """None leaves it to the server."""

    def __post_init__(self) -> None:
        for name in "messages", "stop":  # an operator may give lists, and a request is hashed
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def sampling(self) -> dict[str, float]:
        """The sampling fields that it asks for."""
        return {"temperature": self.temperature} | ({} if self.top_p is None else {"top_p": self.top_p})

    def encodable(self) -> Self:
        """Spells out each lone surrogate, which a prompt may quote from a reply and UTF-8 cannot carry."""

        def spelled(text: str) -> str:
            return text.encode(errors="backslashreplace").decode()

        messages = tuple(Message(role, spelled(content)) for role, content in self.messages)
        return replace(self, messages=messages, prefill=spelled(self.prefill))


@dataclass(frozen=True)
class Reply:
    text: str
    """What the model wrote after the prefill."""
    prompt_tokens: int
    completion_tokens: int
    """Reasoning tokens included."""
    cut_off: bool = False
    """The reply ran into `max_tokens`."""
    estimated: bool = False
    """The server gave no usage, so the token counts are estimates."""
    refused: tuple[str, ...] = ()
    """The request's sampling fields that were not in force, because the server refused them."""
    seconds: float | None = field(default=None, compare=False, repr=False)
    """How long the call took. codegym fills it in."""
    reasoned: bool = False
    """The model reasoned before it answered."""
    filtered: bool = False
    """The server's content filter ended or withheld it."""
    cached_tokens: int = 0
    """Those of `prompt_tokens` that the server had cached, and bills lower."""
    dollars: float | None = None
    """What the server says that it billed."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "refused", tuple(self.refused))  # JSON gives a list back


@runtime_checkable
class Model(Protocol):
    """Anything with these three members can be passed as `model`. It may be called from many threads."""

    @property
    def name(self) -> str:
        """Identifies the weights and their precision. Replies are recorded under it."""

    @property
    def prefills(self) -> bool:
        """Whether the model can continue a reply that was begun for it."""

    def sample(self, request: Request, n: int) -> Sequence[Reply]:
        """Draws between 1 and `n` independent replies, each charged for the whole prompt.

        The caller records what it gets and asks again for the rest, so a failure loses no reply.
        """
