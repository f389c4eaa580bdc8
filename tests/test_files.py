import errno

import pytest

from codegym.files import replacing


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    (path := tmp_path / "results").write_text("old")
    with pytest.raises(OSError, match="results"), replacing(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_link_stays_a_link(tmp_path):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_text() == "new"
