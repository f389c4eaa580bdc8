"""Commands that see a file system of their own, with no need for root."""

import shutil
import subprocess

import pytest

UNSHARE = "unshare", "--map-root-user", "--mount"


def with_empty_disk(folder, script, *arguments, size="1m"):
    """A command that runs the shell script with a new, small disk mounted over the folder."""
    mount = f'mount -t tmpfs -o size={size} none "$0"'
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "sh", "-c", mount, folder]).returncode:
        pytest.skip("this system gives no mount namespaces")
    return [*UNSHARE, "sh", "-c", f"{mount} && {script}", *map(str, (folder, *arguments))]
