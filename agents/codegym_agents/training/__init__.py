"""Trains a selection policy with MaskablePPO. It needs the `train` extra."""
