"""How much several answers to one prompt differ. docs/papers.md defines the measures."""

from codegym.stability.api import stability_of_model, stability_of_samples

__all__ = ["stability_of_model", "stability_of_samples"]
