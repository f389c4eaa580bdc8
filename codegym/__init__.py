"""A Gymnasium environment for spending a budget of language-model calls on a programming problem."""
