import os
import stat
from pathlib import Path

import pytest

from setpoint import ConfigError
from setpoint.storage import replace_text, write_atomically

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="optional: only root can give a file away")


def access(name):
    found = os.stat(name)
    return found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)


@as_root
def test_rewritten_file_keeps_its_owner_group_and_mode(write):
    os.chown(write("a.yaml", "old"), 1234, 4321)
    os.chmod("a.yaml", 0o2750)
    write_atomically("a.yaml", "new")
    assert access("a.yaml") == (1234, 4321, 0o2750)


@as_root
def test_group_is_kept_where_the_owner_cannot_be(write, monkeypatch):
    def chown(path, owner, group, chown=os.chown):
        if owner != -1:
            raise PermissionError
        chown(path, owner, group)

    os.chown(write("a.yaml", "old"), 1234, 4321)
    os.chmod("a.yaml", 0o660)
    monkeypatch.setattr(os, "chown", chown)
    write_atomically("a.yaml", "new")
    assert access("a.yaml") == (0, 4321, 0o660)


def test_a_file_that_changed_since_it_was_read_is_not_rewritten(write):
    with pytest.raises(ConfigError, match="differ from the text that was read"):
        replace_text(write("a.yaml", "b: 2\na: 1"), "a: 1", "a: 3")
    assert Path("a.yaml").read_text() == "b: 2\na: 1"
