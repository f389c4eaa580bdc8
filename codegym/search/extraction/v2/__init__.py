"""Version 2: drop the reasoning, cut the rest into snippets, make a candidate of each, and rank them."""
