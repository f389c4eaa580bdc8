"""What each version of the judge does. Prompts quote outcomes, so a tape needs the version that recorded it.

1. Only built-in values cross between a test and a program. A test passes if it raises nothing.
2. So do the standard library's and NumPy's values, and iterators. Tests may use pytest. A test that never
   calls the program is refused. A slow program that has failed is given up on sooner.
"""

JUDGE_VERSION = 2
"""Changes whenever the same program could get another outcome."""
