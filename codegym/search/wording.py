"""The words of every prompt. A tape keeps what it was sent, so they may change freely."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    system: str = "You write concise Python."
    function_task: str = "Write a Python function that passes:\n{examples}"
    stdin_task: str = "Write a Python program that reads with input() and prints the answer.\n{examples}"
    untested_function_task: str = "Write a Python function named {entry_point}."
    """For a problem with no visible test, as is the next."""
    untested_stdin_task: str = "Write a Python program that reads with input() and prints the answer."
    module_task: str = "Write the whole of {module}, so that it passes tests such as:\n{examples}"
    untested_module_task: str = "Write the whole of {module}."
    stdin_example: str = "Input:\n{input}\nOutput:\n{output}"
    plan_style: str = (
        "Answer in three steps.\n"
        "Step 1: Analyze the task in one sentence.\n"
        "Step 2: Plan the coding steps in one or two sentences.\n"
        "Step 3: Generate the Python 3 code in one ```python block."
    )
    earlier_attempt: str = "An earlier attempt:\n```python\n{code}\n```\nWrite a new solution."
    modify: str = "This code is wrong:\n```python\n{code}\n```\nWrite a corrected version."
    repair: str = "This code is wrong:\n```python\n{code}\n```\n{failure}\nWrite a corrected version."
    failed_call: str = "It fails: {test}\nIt gave: {output}"
    failed_stdin: str = "It fails on:\n{test}\nIt gave:\n{output}"
    failed_item: str = "It fails this test:\n{test}\npytest says:\n{output}"
    think: str = "First say in two short sentences how to solve it. No code."
    rethink: str = "This plan failed: {thought}\nGive a better plan in two short sentences. No code."
    thought_lead: str = "The idea is to"
    follow_thought: str = "Follow this plan: {thought}"
    bloat: str = "Use no loops."
    reply_in_a_block: str = "Reply with the whole program in one ```python block."
    """Added for models that cannot be prefilled, as is the next."""
    continue_code: str = "Begin with exactly these lines:\n```python\n{code}\n```"
