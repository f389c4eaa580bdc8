"""A run folder as one page that works offline, and as files for other tools."""
