"""Where converted models, downloads and default tapes are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("CODEGYM_CACHE") or platformdirs.user_cache_dir("codegym")).expanduser()
