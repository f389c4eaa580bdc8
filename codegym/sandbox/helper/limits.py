"""What one program may use."""

MB = 2**20

MEMORY_BYTES = 2048 * MB
STACK_BYTES = 128 * MB
RECURSION_DEPTH = 12_000
OUTPUT_BYTES = 64 * MB
"""For what a program prints, for one result, and for one file."""
SCRATCH_BYTES = 256 * MB
SCRATCH_FILES = 256
SUITE_FILES = 4096
"""In place of that where pytest runs, folders included."""
OPEN_FILES = 64
THREADS = 128
RESULT_NESTING = 100
