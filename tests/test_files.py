import errno
import os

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


def test_nothing_has_a_name_until_the_file_is_whole(tmp_path):
    with replacing(tmp_path / "out") as file:
        file.write(b"whole")
        file.flush()
        assert list(tmp_path.iterdir()) == []  # which is what a killed process would leave
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"whole")]


def test_an_abandoned_draft_is_removed_and_one_in_use_is_not(tmp_path):
    abandoned, in_use = tmp_path / ".codegym-1.partial", tmp_path / ".codegym-2.partial"
    abandoned.touch()
    in_use.touch()
    os.utime(abandoned, (0, 0))
    with replacing(tmp_path / "out"):
        pass
    assert set(tmp_path.iterdir()) == {in_use, tmp_path / "out"}


def test_a_missing_folder_is_found_before_the_work_and_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/out'"), replacing(tmp_path / "absent" / "out"):
        pytest.fail("the work was begun")
