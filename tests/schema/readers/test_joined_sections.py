import base64
import pickle
import sys
import types
from dataclasses import dataclass

import pytest

import setpoint

# A released `Resolved[tuple[Model, Data]]`, loaded with `width=2`. Its classes were in a module `arguments`.
RELEASED_PICKLE = """
gASVCgIAAAAAAACMCHNldHBvaW50lIwIUmVzb2x2ZWSUk5QpgZR9lCiMBmZvcm1hdJRLAYwFdmFsdWWUjAlhcmd1bWVudHOUjAVNb2RlbJSTlCmB
lH2UjAV3aWR0aJRLAnNiaAeMBERhdGGUk5QpgZR9lIwFYmF0Y2iUSwFzYoaUjAh3YXJuaW5nc5RdlIwGZm9sZGVylE6MB2F0dGVtcHSUSwGMBnNj
aGVtYZSMBXR5cGVzlIwMR2VuZXJpY0FsaWFzlJOUjAhidWlsdGluc5SMBXR1cGxllJOUaAloDoaUhpRSlGgYfZSMDWFsbG93X3RhcmdldHOUKYwF
ZHJhZnSUfZQojAgAc2VjdGlvbpSMH3NldHBvaW50LnNjaGVtYS5qb2luZWRfc2VjdGlvbnOUjApfQXJndW1lbnRzlJOUXZQoaAxoEWWGlGgMSwJo
EUsBdYwIZGVmYXVsdHOUfZQoaCVoKF2UKGgMaBFlhpRoDEsBaBFLAXWMDHNlY3JldF9wYXRoc5RdlIwQc2VjcmV0X3RlbXBsYXRlc5R9lIwGcHVi
bGljlF2UjAtjcmVkZW50aWFsc5R9lIwHaGlzdG9yeZR9lChoDIWUXZQoSwEojAdkZWZhdWx0lE5OjACUdJSGlEsCKIwKZmxhZyB3aWR0aJROTmg8
dJSGlGVoEYWUXZRLAShoO05OaDx0lIaUYXV1Yi4=
"""


@dataclass
class Model:
    width: int = 1


@dataclass
class Data:
    batch: int = 1


def test_a_released_pickle_opens(monkeypatch):
    monkeypatch.setitem(sys.modules, "arguments", types.SimpleNamespace(Model=Model, Data=Data))
    run = pickle.loads(base64.b64decode(RELEASED_PICKLE))
    assert run.value == (Model(2), Data(1))
    assert setpoint.to_dict(run) == {"width": 2, "batch": 1}


def test_a_new_pickle_names_no_private_class():
    pickled = pickle.dumps(setpoint.load(setpoint.Resolved[tuple[Model, Data]], overrides=["width=2"]))
    assert b"setpoint.schema" not in pickled
    assert setpoint.to_dict(pickle.loads(pickled)) == {"width": 2, "batch": 1}


@pytest.mark.parametrize("schema", [(), (Model, int), (Model, print), tuple[Model, ...]])
def test_each_part_is_a_class_with_fields(schema):
    with pytest.raises(TypeError, match="a tuple of schemas holds dataclasses"):
        setpoint.load(schema)
