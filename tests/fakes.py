"""Stand-ins for a language model."""

import threading
from collections import Counter

from codegym.models import Reply


class FakeModel:
    """Answers with `reply(request, draw)`, where `draw` counts the earlier samples of that request."""

    def __init__(self, reply, name="fake", prefills=False):
        self.reply, self.name, self.prefills = reply, name, prefills
        self.calls = []
        self._draws = Counter()

    @property
    def samples(self):
        return sum(n for _, n in self.calls)

    def sample(self, request, n):
        with _lock:
            self.calls.append((request, n))
            first = self._draws[request]
            self._draws[request] += n
        prompt = " ".join(message.content for message in request.messages) + request.prefill
        texts = [self.reply(request, draw) for draw in range(first, first + n)]
        return [Reply(text, len(prompt.split()), len(text.split()) + 1) for text in texts]


_lock = threading.Lock()


def fenced(code):
    return f"```python\n{code}\n```"


def scripted(*texts, **options):
    """A model that gives these replies in turn, whatever it is asked."""
    remaining = iter(texts)
    return FakeModel(lambda request, draw: next(remaining), **options)
