"""Tools for working on codegym itself, which need its internals. Each runs with `python -m`."""
