"""Episodes and judging on a Ray cluster. It needs the `ray` extra.

The tape, the run folder and the model stay with the command, so nodes need no shared files and no key, and a
node that dies takes no paid reply with it.
"""
