"""The learned policy: one set of weights for any priced models, at any price of a dollar."""
