"""Generated trees and tables of awkward text, each read by Hydra and by us."""

import json
import os
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from oracle import FAILS, by_hydra, by_setpoint, canonical, has_newer_hydra
from reports import report

import setpoint

# A file includes only groups that come after its own, so that no tree has a cycle.
BELOW = {"": ["a", "b", "a/n", "c"], "a": ["n", "n", "/b", "/c", "../c"], "a/n": ["/c"], "b": ["/c"], "c": []}
PACKAGES = [""] * 7 + ["@p", "@p.q", "@_global_", "@_here_", "@_global_.p", "@_group_"]
HEADERS = [""] * 6 + [f"# @package {name}\n" for name in ("_global_", "_global_", "p", "_global_.p.q")]
VALUES = ["1", "2", "x", "null", "???", "{k: 1}", "{j: 2}", "{k: '???'}", "{}", "${m}", "${.k}", "{k: {j: 3}}", "[1]"]


def setting(random, key):
    return f"{key}: {random.choice([value for value in VALUES if value != f'${{.{key}}}'])}\n"


def entry(random, folder):
    group, package = random.choice(BELOW[folder]), random.choice(PACKAGES)
    if random.random() < 0.15:
        return f"{group}/{random.choice('xy')}{package}"
    keyword = random.choice(["", "", "", "optional "])
    rare = ["null", "[x, y]", "[y]", "[]", "${c}", "${b}", "???", "absent"]
    return f"{keyword}{group}{package}: {random.choice(rare if random.random() < 0.25 else 'xy')}"


def document(random, folder):
    count = random.randint(1, 3) if not folder else random.choice([0, 0, 1]) if BELOW[folder] else 0
    entries = [entry(random, folder) for _ in range(count)]
    if random.random() < 0.4:
        entries.insert(random.randint(0, count), "_self_")
    if BELOW[folder] and random.random() < 0.1:
        entries.append(f"override {random.choice(BELOW[folder])}: {random.choice(['x', 'y', 'null', '[x, y]'])}")
    text = random.choice(HEADERS) if folder else ""
    text += "defaults:\n" + "".join(f"  - {line}\n" for line in entries) if entries else ""
    text += "".join(setting(random, key) for key in random.sample("kjv", random.randint(0, 2)))
    return text + (f"id: {random.randint(0, 99)}\n" if folder else "m: {z: 0}\n")


def override(random, *, of_group):
    prefix = random.choice(["", "", "+", "+", "++", "~"])
    if of_group:
        key = random.choice(BELOW[""]) + random.choice(["", "", "", "", "@p", "@a.c", "@_global_"])
        value = random.choice(["x", "y", "x", "y", "[x,y]", "[]"])
    else:
        key = random.choice(["k", "v", "m", "m.z", "k.k", "k.z", "k.0", "k", "k.j", "a.k", "v.j"])
        if prefix == "~":  # Hydra refuses to remove a key that holds null or `???`, which we allow
            key = random.choice(["m", "m.z", "k.z", "k.0", "v.j"])
        value = random.choice(
            ["1", "x", "null", "???", "{k:5}", "{z:5}", "{}", "[2]", "[1]" if prefix == "~" else "${m}"]
        )
    return prefix + key + ("" if prefix == "~" and random.random() < 0.7 else f"={value}")


def tree(random):
    files = {f"{folder}/{option}.yaml": document(random, folder) for folder in BELOW if folder for option in "xy"}
    words = [override(random, of_group=random.random() < 0.7) for _ in range(random.choice([0, 0, 1, 1, 2]))]
    return {"config.yaml": document(random, ""), **files}, words


def stack(random):
    """Files that all set the same keys, since in a tree two files seldom meet at one."""
    files = {f"{name}.yaml": "".join(setting(random, key) for key in "kv") for name in "xy"}
    root = "defaults: [_self_, x, y]\nm: {z: 0}\n"
    return {"config.yaml": root, **files}, [override(random, of_group=False) for _ in range(random.randint(0, 1))]


def lines(table):
    return [line.strip() for line in table.strip().splitlines()]


@contextmanager
def written(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        yield folder


def both(files, overrides=()):
    with written(files) as folder:
        return by_setpoint(folder, "config", list(overrides)), by_hydra(folder, "config", list(overrides))


def agree(case, ours, theirs):
    """We refuse an override with which Hydra drops settings. Hydra 1.4 refuses a `..` in a path, which is harmless."""
    files, words = case
    if ours == theirs:
        return True
    if ours == (FAILS, FAILS):
        with written(files) as folder:
            said = report(dict, f"{folder}/config.yaml", overrides=words, hydra=True)
        return any(text in said for text in ("is a whole section", "would drop its other keys", "would replace `+"))
    return theirs == (FAILS, FAILS) and has_newer_hydra() and any("../" in text for text in files.values())


@settings(
    max_examples=int(os.environ.get("SETPOINT_HYDRA_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(st.randoms(use_true_random=True).map(tree) | st.randoms(use_true_random=True).map(stack))
@pytest.mark.slow
def test_generated_trees_compose_as_in_hydra(case):
    ours, theirs = both(*case)
    assert agree(case, ours, theirs), (ours, theirs)


SCALARS = """
    yes No ON off y n tRue ~ null Null nULL None 0 -0 +1 007 08 0o7 0x1F 0X1F 0b11 -0b1 1_000 1__0 1_ _1 1:30 1:60
    0:30 1e-4 1E4 1e+4 1.e3 1.5e3 .5 -.5 +.5 .5e3 .5e+3 1. 1_0.0_1 1_0e2 1_e2 01.5 00e1 .inf -.INF .nan -.nan inf nan 1e
    2024-01-02 2024-01-02T03:04:05 1.2.3 '1' "yes" '' . -1:30.5 1,000 0.0.1 0_7 ._1
"""


@pytest.mark.parametrize(
    "text", [*SCALARS.split(), "!!str 1", "!!float 1", "!!int '1'", "!!bool yes", "|\n  1", ">-\n  no"]
)
def test_a_scalar_in_a_file(text, write):
    omegaconf = pytest.importorskip("omegaconf")
    content = f"v: {text}\n"
    write("config.yaml", content)
    assert by_setpoint(".", "config", [])[1] == canonical(dict(omegaconf.OmegaConf.create(content)))


WORDS = r"""
    [1,-1,+1,007,1_000,1__0,0x1F,1e3,1E-3,1.,.5,-.5,01.5,1e03,inf,-INF,NaN,.inf,1:30]
    [true,TRUE,yes,off,null,NULL,None]
    [a/b,a:b,a-b,a\b,$a,%,*,a@b,a?,a|b,'1',"null",'']
    [[],{},[[1]],{a:[1,{b:2}]}]
    {a:1,b:{c:x}}
    {a:b:c}
    {a:1,a:2}
    {a:}
    {2:a,true:b,1.50:c}
    [1,]
    [,]
    [1
    {a:1
    1,2
    'a
    'a'b
    'a,b'
    'a\'b'
    "a\"b"
    'a\\'
    'a\\b'
    'a\nb'
    a\,b
    a\\b
    \[1\]
    a\=b
    \(a\)
    a\ b\t
    ${n}
    '${n}'
    a${n}b
    \${n}
    '\${n}'
    \\${n}
    [${n},${oc.select:no,2}]
    ${n
    ???
    '???'
"""


@pytest.mark.slow
@pytest.mark.parametrize("text", [*lines(WORDS), "", " 1 ", "a  b", "[ 1 , a b ]", "{ a : 1 }", "\\ a\\ "])
def test_a_value_in_an_override(text):
    ours, theirs = both({"config.yaml": "n: 3\nv: null\n"}, [f"v={text}"])
    assert ours[1] == theirs[1]


@pytest.mark.parametrize("text", ["a=b", "a#b", "é", "http://host/?a=1&b=2"])
def test_harmless_text_that_hydra_refuses_is_accepted(text):
    ours, theirs = both({"config.yaml": "v: null\n"}, [f"v={text}"])
    assert (ours[1], theirs[1]) == (canonical({"v": text}), FAILS)


def test_harmless_spellings_that_hydra_refuses_mean_what_they_say():
    files = {"config.yaml": "defaults: [a: x, b: x]\n", "a/x.yaml": "# @package _group_\nk: 1\n", "b/x.yaml": "k: 2\n"}
    ours, theirs = both(files, ["b=null", "+v={'a':1}"])
    assert (ours[1], theirs[1]) == (canonical({"a": {"k": 1}, "v": {"a": 1}}), FAILS)


REFERENCES = r"""
    ${oc.env:NUMBER}
    ${oc.env:UNSET}
    ${oc.env:UNSET,1}
    ${oc.env:UNSET,1e3}
    ${oc.env:UNSET,true}
    ${oc.env:UNSET,null}
    ${oc.env:UNSET,'null'}
    ${oc.env:UNSET,}
    ${oc.env:UNSET, a b }
    ${oc.env:UNSET,a\,b}
    ${oc.env:UNSET,${n}}
    ${oc.env:UNSET,${oc.env:NUMBER}}
    ${oc.select:n}
    ${oc.select:no}
    ${oc.select:no,007}
    ${oc.select:no,yes}
    ${oc.select:no,[1,a,'2']}
    ${oc.select:no,{a:1}}
    ${oc.select:no,{lr: 1, wd: 2}}
    ${oc.select:no,{ a b : [ 1 , { c : ${n} , d: ' e' } ] , f: {} }}
    ${oc.select:no,{a\:b: 1, \ c: 2, a\:b: 3}}
    ${oc.select:no,{${key}: 1}}
    ${oc.select:no,{a: 1,}}
    ${oc.select:no,{: 1}}
    x${oc.select:no,{1: a, 2.50: b, false: c, null: d, 1e3: e, 007: f}}
    ${oc.decode:'{a: 1, b: 2}'}
    ${oc.select:no,'a ${n}'}
    ${oc.select:nothing,1}
    ${oc.select:m.k,2}
    ${oc.select:n.k,2}
    ${oc.select:l.5,2}
    ${oc.select:.n,2}
    ${oc.select:n,${no}}
    ${oc.decode:${oc.env:NUMBER}}
    ${oc.decode:'[1, a, {b: null}]'}
    ${oc.decode:'${n}'}
    ${oc.decode:'1e3'}
    ${oc.decode:' 1 '}
    ${oc.decode:null}
    ${oc.decode:1}
    ${oc.decode:'[1'}
    ${oc.dict.keys:m}
    ${m.${key}}
    ${m[${key}]}
    ${m[k]}
    ${l[0]}${l.1}
    ${ n }
    ${..n}
    x${m}${l}
    x${nothing}${flag}${small}
    \${n}
    \\${n}
    a\\b${n}
    $${n}
    ${eval:'${n} * 2'}
    ${eval:${n}*2}
    ${eval:'${n} / 2 + ${small}'}
    ${eval:'max(${l}) if ${flag} else None'}
    ${eval:'"${key}" * 2'}
    ${eval:'1 / 0'}
    ${unknown:1}
    ${v}
"""


SPACE = st.sampled_from(["", " ", " \t"])
WORD = st.sampled_from(["lr", "a b", "1", "-2.50", "1e3", "007", "True", "null", "None", "a/b.c", r"a\,b", r"\ a"])


def padded(texts):
    return st.tuples(SPACE, texts, SPACE).map("".join)


def containers(items):
    pairs = st.tuples(padded(WORD), padded(items)).map(":".join)
    return st.lists(pairs, max_size=3).map(lambda parts: "{" + ",".join(parts) + "}") | st.lists(
        padded(items), max_size=2
    ).map(lambda parts: "[" + ",".join(parts) + "]")


@given(containers(st.recursive(WORD | st.sampled_from(["' a, b'", "${n}", "a:b"]), containers, max_leaves=4)))
def test_container_arguments_of_a_resolver(tmp_path_factory, argument):
    omegaconf = pytest.importorskip("omegaconf")
    with warnings.catch_warnings(action="ignore"):  # OmegaConf 2.4 has renamed it
        omegaconf.OmegaConf.register_new_resolver("spelt", lambda value: repr(value), replace=True)
    data = {"n": 3, "v": "${spelt:" + argument + "}"}
    file = tmp_path_factory.getbasetemp() / "arguments.yaml"
    file.write_text(json.dumps(data))
    assert setpoint.load(dict, file, hydra=True, resolvers={"spelt": repr})["v"] == omegaconf.OmegaConf.create(data).v


@pytest.mark.slow
@pytest.mark.parametrize("text", lines(REFERENCES))
def test_a_reference(text, monkeypatch):
    monkeypatch.setenv("NUMBER", "12")
    monkeypatch.delenv("UNSET", raising=False)
    known = "n: 3\nm: {k: 1}\nl: [1, 2]\nkey: k\nnothing: null\nflag: true\nsmall: 1e-5\n"
    ours, theirs = both({"config.yaml": f"{known}v: |-\n  {text}\n"})
    assert ours[1] == theirs[1]
