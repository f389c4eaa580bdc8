"""Execution-guided within-prompt search (Verbruggen et al., ICLR 2025)."""
