"""Version 1, frozen: tapes that were recorded with it quote its programs, mistakes included."""
