"""How near concurrent episodes come to keeping a slow server busy, beside a client that only asks."""

import asyncio
import itertools
import json
import multiprocessing
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import openai

from codegym import show
from codegym.cli import run_command
from codegym.env import CodeGymV1Env
from codegym.problems import Problem, load_problems
from codegym.search import ROOT, Action, Prompter, Settings
from codegym.study import bench, import_samples, markdown_table, record
from codegym_agents import BestOfN

MODEL = "SmolLM2-360M-Instruct"


class Timing(NamedTuple):
    replies: int
    seconds: float
    cpu_seconds: float
    """Of this process, and not of the server or the sandbox."""


@dataclass
class ThroughputBenchmark:
    """Best-of-N on the starter set, with the sandbox, a tape and a run folder on disk.

    A server on loopback streams the packaged tape's programs after a delay, four characters to a chunk.
    """

    concurrency: int = 64
    delay: float = 0.2
    """Seconds for each reply."""
    repeats: int = 20

    def run(self) -> None:
        programs = recorded_programs()
        with serving(programs, self.delay) as url:
            timings = {
                "the openai package alone": self._requests(url, next(iter(programs)), stream=False),
                "the same, streaming": self._requests(url, next(iter(programs)), stream=True),
                "codegym, verdicts on the tape": self._episodes(url, judged=programs),
                "codegym, judging as it goes": self._episodes(url, judged={}),
            }
        lines = []
        for name, (replies, seconds, cpu) in timings.items():
            share = replies / seconds / (self.concurrency / self.delay)
            figures = (
                f"{replies:,}",
                f"{1000 * cpu / replies:.1f}",
                f"{replies / seconds:.0f}",
                f"{share:.0%}",
            )
            lines.append([name, *figures])
        show(markdown_table(["client", "replies", "ms of CPU each", "replies/s", "of the ideal"], lines))

    def _episodes(self, url: str, judged: dict[str, list[str]]) -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            tape = Path(folder, "tape")
            if judged:  # a verdict belongs to a program, whichever model wrote it
                rows = [
                    {"task_id": problem.id, "reply": fenced(program)}
                    for problem in load_problems("starter")
                    for program in judged[prompt_for(problem)]
                ]
                import_samples(rows, tape, "starter")
                record(tape=tape)
            env = CodeGymV1Env(model="openai:replay", base_url=url, tape=tape, budget=8)

            def play() -> int:
                bench(
                    {"best-of-n": BestOfN},
                    folder,
                    env=env,
                    repeats=self.repeats,
                    concurrency=self.concurrency,
                )
                return int(env.paid.samples)

            return timed(play)

    def _requests(self, url: str, prompt: str, stream: bool) -> Timing:
        client = openai.OpenAI(base_url=url, api_key="none")

        def ask(_: int) -> None:
            answer = client.chat.completions.create(
                model="replay", messages=[{"role": "user", "content": prompt}], stream=stream
            )
            if isinstance(answer, openai.Stream):
                list(answer)

        with client, ThreadPoolExecutor(self.concurrency) as pool:
            return timed(lambda: len(list(pool.map(ask, range(self.concurrency * 40)))))


def timed(get_replies: Callable[[], int]) -> Timing:
    wall, cpu = time.perf_counter(), time.process_time()
    return Timing(get_replies(), time.perf_counter() - wall, time.process_time() - cpu)


def prompt_for(problem: Problem) -> str:
    return Prompter(problem, Settings(), prefills=False).fresh().messages[-1].content


def recorded_programs() -> dict[str, list[str]]:
    """By prompt, the model's fresh programs on the packaged tape."""
    env, programs = CodeGymV1Env(tape="starter", visible=0.5), {}  # with tests held out, no pass ends it
    for problem in env.problems.values():
        env.reset(options={"problem": problem.id, "repeat": 0})
        for _ in range(8):
            env.step(Action(ROOT, f"expand@{MODEL}"))
        programs[prompt_for(problem)] = [node.program for node in env.state.nodes[1:]]
    return programs


def fenced(program: str) -> str:
    return f"```python\n{program}\n```"


@contextmanager
def serving(programs: dict[str, list[str]], delay: float) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener, programs, delay))
        server.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            openai.OpenAI(base_url=url, api_key="none").chat.completions.create(  # waits until it is up
                model="replay", messages=[{"role": "user", "content": next(iter(programs))}]
            )
            yield url
        finally:
            server.kill()


def response(text: str, stream: bool) -> bytes:
    usage = {"prompt_tokens": 100, "completion_tokens": len(text) // 4}
    if stream:
        deltas = [{"index": 0, "delta": {"content": text[at : at + 4]}} for at in range(0, len(text), 4)]
        chunks = [
            {"choices": [each]} for each in (*deltas, {"index": 0, "delta": {}, "finish_reason": "stop"})
        ]
        events = [*map(json.dumps, chunks), json.dumps({"choices": [], "usage": usage}), "[DONE]"]
        kind, body = "text/event-stream", "".join(f"data: {each}\n\n" for each in events)
    else:
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        kind, body = "application/json", json.dumps({"choices": [choice], "usage": usage})
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def serve(listener: socket.socket, programs: dict[str, list[str]], delay: float) -> None:
    """Bare asyncio, so that the server takes little of the cores that it shares with the client."""
    turns = {
        (prompt, stream): itertools.cycle([response(fenced(text), stream) for text in texts])
        for prompt, texts in programs.items()
        for stream in (False, True)
    }

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                [length] = re.findall(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                asked = json.loads(await reader.readexactly(int(length)))
                await asyncio.sleep(delay)
                writer.write(next(turns[asked["messages"][-1]["content"], bool(asked.get("stream"))]))

    async def main() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(main())


if __name__ == "__main__":
    sys.exit(run_command(ThroughputBenchmark))
