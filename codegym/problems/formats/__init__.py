"""One module per layout of problem file. Each turns a row into a Problem."""
