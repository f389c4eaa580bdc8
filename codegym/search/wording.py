"""The words of every prompt. A tape's keys depend on them: to reword, add a version."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Wording:
    system: str
    function_task: str
    stdin_task: str
    untested_function_task: str
    """For a problem with no visible test, as is the next."""
    untested_stdin_task: str
    stdin_example: str
    plan_style: str
    earlier_attempt: str
    modify: str
    repair: str
    failed_call: str
    failed_stdin: str
    think: str
    rethink: str
    thought_lead: str
    follow_thought: str
    bloat: str
    reply_in_a_block: str
    """Added for models that cannot be prefilled, as is the next."""
    continue_code: str
    function_stops: tuple[str, ...]
    """What ends a prefilled function, besides the closing fence."""


WORDINGS = {
    1: Wording(
        system="You write concise Python.",
        function_task="Write a Python function that passes:\n{examples}",
        stdin_task="Write a Python program that reads with input() and prints the answer.\n{examples}",
        untested_function_task="Write a Python function named {entry_point}.",
        untested_stdin_task="Write a Python program that reads with input() and prints the answer.",
        stdin_example="Input:\n{input}\nOutput:\n{output}",
        plan_style=(
            "Answer in three steps.\n"
            "Step 1: Analyze the task in one sentence.\n"
            "Step 2: Plan the coding steps in one or two sentences.\n"
            "Step 3: Generate the Python 3 code in one ```python block."
        ),
        earlier_attempt="An earlier attempt:\n```python\n{code}\n```\nWrite a new solution.",
        modify="This code is wrong:\n```python\n{code}\n```\nWrite a corrected version.",
        repair="This code is wrong:\n```python\n{code}\n```\n{failure}\nWrite a corrected version.",
        failed_call="It fails: {test}\nIt gave: {output}",
        failed_stdin="It fails on:\n{test}\nIt gave:\n{output}",
        think="First say in two short sentences how to solve it. No code.",
        rethink="This plan failed: {thought}\nGive a better plan in two short sentences. No code.",
        thought_lead="The idea is to",
        follow_thought="Follow this plan: {thought}",
        bloat="Use one short assignment per line, with no loops, and return the answer.",
        reply_in_a_block="Reply with the whole program in one ```python block.",
        continue_code="Begin with exactly these lines:\n```python\n{code}\n```",
        function_stops=("\nassert ", "\nprint(", "\n# Test", "\n# Example", "\nif __name__"),
    )
}
# A helper may follow any of these stops, and extraction drops the examples that they were to save.
WORDINGS[2] = replace(WORDINGS[1], function_stops=())
# It also lets the model write its lines as it likes: see bloat/prompting.py.
WORDINGS[3] = replace(WORDINGS[2], bloat="Use no loops.")
