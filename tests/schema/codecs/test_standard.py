from pathlib import Path

import pytest
import yaml
from reports import codes
from schema.round_trips import holder, read, read_back

import setpoint


@pytest.mark.parametrize(
    "value", [b"", b" ", b"a\nb", "é".encode(), b"\xff\x00", b"\0", b"\r", b"!!binary AA==", b"${a}", b"null", b"007"]
)
def test_bytes_read_back(write, value):
    assert read_back(bytes, value) == [value] * 3


def test_binary_as_pyyaml_writes_it(write):
    data = bytes(range(256))
    assert setpoint.load(holder(bytes), write("a.yaml", yaml.dump({"x": data}))).x == data
    assert setpoint.load(holder(bytes), write("a.yaml", "x: !!binary '0123'")).x == b"\xd3\x5d\xb7"
    assert read(bytearray, "!!binary /wA=") == bytearray(b"\xff\x00")


@pytest.mark.parametrize(
    ("kind", "text"),
    [(bytes, "!!binary a*"), (bytes, "!other AA=="), (bytes, "[1]"), (Path, "[a, b]"), (Path, "!other [a]")],
)
def test_other_tags_and_lists_are_refused(write, kind, text):
    assert codes(holder(kind), write("a.yaml", f"x: {text}")) == ["invalid-value"]


@pytest.mark.parametrize("path", [Path("/data/007/3.10"), Path("."), Path("a b/true")])
def test_a_path_as_omegaconf_writes_it(write, path):
    omegaconf = pytest.importorskip("omegaconf")
    assert setpoint.load(holder(Path), write("a.yaml", omegaconf.OmegaConf.to_yaml({"x": path}))).x == path
