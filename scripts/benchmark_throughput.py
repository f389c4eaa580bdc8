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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import openai

from codegym.cli.running import run_command
from codegym.cli.terminal import show
from codegym.env import CodeGymEnv
from codegym.study.benchmark import Benchmark
from codegym.study.run_folder import RunFolder
from codegym.study.tables import markdown_table
from codegym_agents import BestOfN


@dataclass
class ThroughputBenchmark:
    """Best-of-N on the starter set, with the sandbox, a tape and a run folder on disk.

    A server on loopback hands out the packaged tape's programs after a delay.
    """

    concurrency: int = 64
    delay: float = 0.2
    """Seconds for each reply."""
    repeats: int = 20

    def run(self) -> None:
        programs = recorded_programs()
        with serving(programs, self.delay) as url:
            rates = {
                "the openai package alone": self._requests(url, next(iter(programs))),
                "codegym, verdicts on the tape": self._episodes(url, judged=programs),
                "codegym, judging as it goes": self._episodes(url, judged={}),
            }
        ideal = self.concurrency / self.delay
        lines = [
            [name, f"{replies:,}", f"{judged:,}", f"{rate:.0f}", f"{rate / ideal:.0%}"]
            for name, (replies, judged, rate) in rates.items()
        ]
        show(markdown_table(["client", "replies", "programs judged", "replies/s", "of the ideal"], lines))

    def _episodes(self, url: str, judged: dict[str, list[str]]) -> tuple[int, int, float]:
        with (
            tempfile.TemporaryDirectory() as folder,
            CodeGymEnv(model="openai:replay", base_url=url, tape=Path(folder, "tape"), budget=8) as env,
        ):
            sources = env.setup.sources
            for problem in env.setup.problems.values():
                for program in judged.get(problem.description.strip(), []):
                    sources.executions.tests(problem, program)
            started, known = time.perf_counter(), sources.tape.count("executions")
            Benchmark(env, {"best-of-n": BestOfN}, self.repeats).run(RunFolder(folder), self.concurrency)
            rate = sources.paid.samples / (time.perf_counter() - started)
            judged_now = sources.tape.count("executions") - known
        return sources.paid.samples, judged_now, rate

    def _requests(self, url: str, prompt: str) -> tuple[int, int, float]:
        client, count = openai.OpenAI(base_url=url, api_key="none"), self.concurrency * 40

        def ask(_: int) -> None:
            client.chat.completions.create(model="replay", messages=[{"role": "user", "content": prompt}])

        with client, ThreadPoolExecutor(self.concurrency) as pool:
            started = time.perf_counter()
            list(pool.map(ask, range(count)))
            return count, 0, count / (time.perf_counter() - started)


def recorded_programs() -> dict[str, list[str]]:
    """By description, the packaged tape's fresh programs."""
    setup = CodeGymEnv().setup
    sources = [setup.sources.of(problem) for problem in setup.problems.values()]
    return {
        source.problem.description.strip(): [
            source.child(source.root, 0, 0, index).attempt.draft.program for index in range(8)
        ]
        for source in sources
    }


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


def serve(listener: socket.socket, programs: dict[str, list[str]], delay: float) -> None:
    """Bare asyncio, so that the server takes little of the cores that it shares with the client."""
    turns = {statement: itertools.cycle(texts) for statement, texts in programs.items()}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                [length] = re.findall(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                prompt = json.loads(await reader.readexactly(int(length)))["messages"][-1]["content"]
                program = next(next(turn for start, turn in turns.items() if prompt.startswith(start)))
                choice = {"message": {"content": f"```python\n{program}\n```"}, "finish_reason": "stop"}
                body = json.dumps({"choices": [choice]}).encode()
                await asyncio.sleep(delay)
                head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                writer.write(head % len(body) + body)

    async def main() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(main())


if __name__ == "__main__":
    sys.exit(run_command(ThroughputBenchmark))
