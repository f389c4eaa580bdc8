"""Confined processes. The judge runs programs in them, and the loaders have pytest list tests in them."""
