"""How much several answers to one prompt differ. docs/stability.md defines the measures."""
