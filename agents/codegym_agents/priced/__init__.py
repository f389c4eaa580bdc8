"""The policy for `CodeGym-v1`: one set of weights for any priced models, at any price of a dollar."""
