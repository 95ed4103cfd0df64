"""Seeded configs without a schema, Hydra trees, and the corpus, for `compare_releases.py`."""

import functools
import itertools
import json
import runpy
import sys
from unittest import mock

import yaml
from schema_cases import (
    BROKEN_LINES,
    LIBRARY,
    PASSWORD,
    STRAY_WORDS,
    TESTS,
    TOKEN,
    URL,
    VARIABLES,
    Case,
    Edit,
    as_data,
    as_file,
    as_words,
    axes,
    pick,
)

WITH_HYDRA = ("attrs", "pydantic.main", "annotated_types", "omegaconf", "hydra")
WHEELS = TESTS.parent / ".cache" / "sources"  # `make peers` unpacks them

# Each key of a config without a schema, and its values. The first file has the first of each.
PLAIN = {
    "lr": "0.1; 1e-4; 3e-4x; 1_000; '1'; null; ${opt.lr}; ${eval:'${opt.lr} / 10'}",
    "compile": "true; no; Flase; None; off; ~; #text",
    "name": "run; run-${lr}; ${sizes.0}${sizes[1]}; \\${lr}; ${env:DATA}; ${opt.${key}}; x${opt}; x-${db.url}",
    "key": "lr; kind",
    "sizes": "[1, 2]; [3, [4, {a: 5}]]; (1, 2); ['${lr}', x]; ${pair:1,{a:2}}; &shared [7, 8]",
    "opt.lr": "0.5; 2; ${..key}; ${beside:kind}; ${env:COUNT}; ${env:UNSET,${env:UNSET,3}}",
    "opt.kind": "adam; sgd; !Cosine {epochs: 3}; !!str 1; !!python/tuple [1, 2]; !!python/object/apply:eval ['2 * 3']",
    "copy": "${opt}; {lr: 7}; ${sizes}; {_delete_: true, a: 1}; {1: a, 2.5: b, null: c}; {<<: {a: 1}, b: 2}; ${db}",
    "db.url": f"local; '{URL}'; ${{oc.env:WANDB_API_KEY}}; 'user:${{db.password}}'",
    "db.password": f"EMPTY; {PASSWORD}; 12345678; {TOKEN}; [{PASSWORD}]",
    "model._target_": "program.Dense; program.Conv; program.Wide",
    "model.width": "3; 4; wide; ${sizes.0}",
}
PLAIN_WORDS = (
    "+new=1; +opt.deep.er=[1]; +opt={z: 1}; opt={z: 1}; ~key; ~sizes.0; ~opt.kind; sizes+=9; sizes.1=0; copy.lr=3; "
    '+copy.z=1; +w."a.b"=2; opt=part.yaml; --no-compile; --sizes=4,5; +new=${beside:lr}; '
    "~copy; +new=${look:}; +new=${env:UNSET,null}; sizes=4]; +new=${sizes.-1}; +key.a=1"
)
PLAIN_MISTAKES = (
    "otp.lr=1; opt.rl=1; ~copy.lr; kind=1; sizes.9=1; sizes.x=1; lr.x=1; lr+=1; ~opt.absent; "
    "name=${name}; name=${otp.lr}; +more+=1; db.password=<secret-left-out>; name=???; model._target_=program.Nothing; "
    "name=${; name=${...lr}; name=${sizes.7}; name=${lr.x}; name=${env:}; name=${eval:'x'}; name=${fail:}; sizes=[1; "
    "name=${shuot:a}; name=${shout:a,b}; opt.lr=${copy}; name=${run:other}; opt=absent.yaml; name=${env:a,b,c}"
)
# How each dialect names a base.
BASES = {
    "native": "_base_",
    "mmengine": "_base_",
    "lm-eval": "include",
    "nemo-rl": "defaults",
    "maxtext": "base_config",
}
SCEPTER_MAIN = """
def main():
    import argparse, sys
    from setpoint import scepter
    sys.argv[1:] = ["--cfg", "a.yaml", *WORDS]
    config = scepter.Config(load=True, parser_ins=argparse.ArgumentParser())
    print(config.dump(is_secure=True), pickle.loads(pickle.dumps(config)))
"""

TREE = {
    "config.yaml": (
        "defaults:\n  - _self_\n  - opt: adam\n  - db: local\n  - optional extra: null\n  - model: ${opt}\n"
        "n: 3\nm: {k: 1}\nl: [1, 2]\nkey: k\nnothing: null\nflag: true\nsmall: 1e-5\nv: 0\nname: run-${opt.lr}\n"
    ),
    "other.yaml": "defaults: [config, {override opt: sgd}]\nn: 4\n",
    "opt/adam.yaml": "kind: adam\nlr: 0.001\nbetas: [0.9, 0.99]\n",
    "opt/sgd.yaml": "defaults: [base]\nkind: sgd\nlr: ${eval:'${n} / 10'}\n",
    "opt/base.yaml": "momentum: 0.9\nlr: ???\n",
    "db/local.yaml": "url: local\npassword: null\n",
    "db/remote.yaml": f"url: '{URL}'\npassword: ${{oc.env:WANDB_API_KEY}}\n",
    "model/adam.yaml": "_target_: program.Dense\nwidth: ${n}\n",
    "model/sgd.yaml": "_target_: program.Conv\n",
    "extra/a.yaml": "a: 1\n",
    "extra/b.yaml": "b: ${..n}\n",
    "exp/one.yaml": "# @package _global_\ndefaults:\n  - override /opt: sgd\n  - /db@backup: remote\nn: 5\n",
}
TREE_LINES = (
    "when: ${now:%Y}; where: ${hydra:runtime.output_dir}; job: ${hydra:job.name}-${hydra:job.override_dirname}; "
    "chosen: ${hydra:runtime.choices.opt}; made: ${oc.create:[1, 2]}; old: ${oc.deprecated:n}; copy: ${m}; "
    "made: \"${oc.create:'a: 1'}\"; values: ${oc.dict.values:m}; version: ${python_version:major}; open: ???; "
    "hydra: {run: {dir: 'out/${n}'}, job: {chdir: true, env_set: {A: b}}}; hydra: {verbose: a, output_subdir: null}; "
    "hydra: {job: {config: {override_dirname: {exclude_keys: [n], kv_sep: '-'}}}}; task: ${hydra:overrides.task}; "
    "hydra: {searchpath: ['file://more']}; hydra: {mode: MULTIRUN, sweeper: {params: {n: '1,2', v: 3}, n_trials: 2}}; "
    "hydra: {callbacks: {log: {_target_: program.Callback}}}; hydra: {job_logging: {handlers: {x: {class: os.x}}}}; "
    "own: ${twice:${n}}; own: ${size:${l}}; broken: ${absent}; where: ${hydra:job.num}; dir: ${run:dir}; "
    "made: ${oc.create:null}; made: ${oc.create:text}; made: ${oc.create:1}; keys: ${oc.dict.keys:n}; was: ${old}; "
    "path: !!python/object/apply:pathlib.PosixPath [a, b]; bytes: !!binary /wA=; a.b: 1; 1: one"
)
TREE_WORDS = (
    "opt=sgd; db=remote; extra=a; extra=[a,b]; +exp=one; ~db; ~db=local; +db@second=remote; opt.lr=0.5; n=7; ++n=8; "
    f"+new.deep=1; ~m.k; ~n=3; m={{z:2}}; +m={{z:2}}; l.0=5; l=extend_list(3,4); db.password={PASSWORD}; +copy.j=2; "
    "v=int(3.5); v=sort([3,1]); v=shuffle([1,2,3]); v=str(1); v=bool(true); v=float('1'); v=json_str({a:1}); "
    "--opt sgd; --opt.lr=2; --l=3,4; --config-name other; -cn other.yaml; more.yaml; --config-dir more +far=x; "
    "v=int([1.5,{a:2}]); v=; +nothing.a=1; hydra.job.chdir=true; +v=1; ++l.1=3; ~l.0; ~opt.betas; model.width=2; "
    "hydra.job.name=x; hydra/job_logging=disabled; hydra.run.dir=here; -cp conf; conf/other.yaml; ++opt.betas.1=0"
)
TREE_MISTAKES = (
    "opt=adm; otp=sgd; +opt=sgd; exp=one; +n=1; nn=1; ~absent; ~n=4; ~db=remote; opt={a:1}; l.9=1; n.x=1; m=[1]; "
    "n=1,2; n=range(1,3); v=int(x); v=sort(1,a); n=extend_list(1); db@x=local; -cn absent; -cn; --info; ~l.5; +l.0=1; "
    "-m n=1,2 opt=glob(*); -m v=interval(0,1); -m v=tag(log,interval(1,9)); -m n=int(interval(1,4)); -cp absent; "
    "-m v=[1],{a:2}; -m v=interval(0.5,1); v='a; v=[1,,2]; v=[range(1,2)]; +l=extend_list(1); dbb=remote; v=[1]x; "
    "-m n=sort(choice(2,1),reverse=true); -m v=shuffle(range(0,1,0.5)); -m v=float(range(1,3)); v=glob(); --cfg job"
)
TREE_SCHEMA = """
@dataclass
class Opt:
    kind: Literal["adam", "sgd"] = "adam"
    lr: float = "???"
    betas: tuple[float, float] = (0.0, 0.0)
    momentum: float = "${small}"
@dataclass
class Db:
    url: str = ""
    password: Annotated[str | None, Secret] = None
@dataclass
class Train:
    model: Target[Layer]
    opt: Opt
    m: dict[str, int]
    l: list[int]
    db: Db | None = None
    n: Annotated[int, Renamed("count")] = 1
    small: float = 0.0
    name: str = ""
    v: Any = None
"""
STORE = """
import enum, logging, pathlib, typing, hydra, setpoint
from dataclasses import dataclass, field
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback as Base
from omegaconf import MISSING, DictConfig, OmegaConf

class Callback(Base):
    def on_job_start(self, config, **rest): print("starts", config.hydra.job.name)
    def on_job_end(self, config, job_return, **rest): print("ends", job_return.status, 1 / 0)
def Dense(width=1): return "dense", width
def Conv(): return "conv"
OmegaConf.register_new_resolver("eval", len)
OmegaConf.register_new_resolver("twice", lambda value: value * 2)
OmegaConf.register_new_resolver("size", lambda items, *, _root_: [len(items), _root_.n])
Level = enum.Enum("Level", "LOW HIGH")

@dataclass
class Server:
    host: str = "here"
    port: int = MISSING
    password: str = "EMPTY"
@dataclass
class Small(Server):
    port: int = 80
    level: Level = Level.LOW
@dataclass(frozen=True)
class Fixed:
    port: int = 1
@dataclass
class Root:
    defaults: list = field(default_factory=lambda: ["_self_", {"server": "small"}, {"opt": "adam"}])
    server: typing.Any = MISSING
    opt: typing.Any = None
    n: int = 3
    v: float | None = None
    l: list[int] = field(default_factory=lambda: [1, 2])
    m: dict[str, int] = field(default_factory=lambda: {"k": 1})
    out: pathlib.Path = pathlib.Path("out")
    name: str = "run-${n}"
store = ConfigStore.instance()
store.store("root", Root)
store.store("small", Small, group="server")
store.store("base", Server, group="server")
store.store("fixed", Fixed, group="server")
store.store("loose", {"port": "${n}", "more": [1]}, group="server")
store.store("global", {"n": 9}, group="preset", package="_global_")

def show(cfg: DictConfig):
    print(cfg, HydraConfig.get().overrides.task, HydraConfig.get().runtime.output_dir)
    logging.getLogger("program").info("%s", cfg)
    print(OmegaConf.to_yaml(cfg, resolve=True))
"""
STORE_FILES = {
    "server/file.yaml": "defaults: [base]\nport: '81'\n",
    "server/wrong.yaml": "defaults: [base]\nport: high\nprot: 1\n",
    "typed.yaml": "defaults: [root, _self_]\nn: '4'\nl: [5]\nout: !!python/object/apply:pathlib.PosixPath [a, b]\n",
}
JOBS = (
    "; ; {callbacks: {log: {_target_: program.Callback}}}; {callbacks: {log: {_target_: program.Callback, x: 1}}}; "
    "{callbacks: {a: {_target_: program.Callback}}}; {run: {dir: .}}; {job_logging: {root: {level: LOUD}}}; "
    "{searchpath: ['pkg://absent']}"
)
STORE_WORDS = (
    "server=file; server=loose; server=fixed; server.port=8; server.level=HIGH; n=5; v=1; l=[7]; +m.z=2; +new=1; "
    f"+preset=global; ~server.host; opt=sgd; server.password={PASSWORD}; out=x; name=${{now:%Y}}; +server@two=small"
)
STORE_MISTAKES = "server=wrong; server=base; server=smal; server.port=x; server.level=MID; n=null; l=[a]; m.k=x; nn=1"
CORPUS_MAIN = """
import runpy, sys, hydra, setpoint
SCHEMA = OPTIONS = None

def only_printing(*args, **keywords):
    def decorator(function):
        def show(cfg): print(cfg)
        show.__module__ = function.__module__
        return setpoint.hydra_main(*args, **keywords)(show)
    return decorator

def main():
    hydra.main = only_printing
    runpy.run_path(PATH, run_name="__main__")
"""


@functools.cache
def differential_tests():
    """Their generators and tables. Their oracle is left out, as it imports the inside of setpoint."""
    with mock.patch.dict(sys.modules, oracle=mock.Mock(), reports=mock.Mock()):
        return runpy.run_path(str(TESTS / "dialects" / "hydra" / "test_differential.py"))


def table_line(rng, name):
    tests = differential_tests()
    return rng.choice(tests["lines"](tests[name]))


def some(rng, items, counts):
    return [pick(rng, items) for _ in range(rng.choice(counts))]


def plain_edits(rng, count):
    return [Edit(key, pick(rng, PLAIN[key])) for key in rng.choices(list(PLAIN), k=count)]


def plain_case(rng):
    dialect = rng.choice([*BASES, *["native"] * 7])
    first = [Edit(key, values.partition("; ")[0]) for key, values in PLAIN.items()]
    base = pick(rng, "base.yaml; base.yaml; base.json; base.toml")
    files = {
        base: as_file(base, [*first, Edit("part.a", "1"), *plain_edits(rng, 2)]),
        "part.yaml": "lr: 0.25\nkind: part\n",
    }
    files["a.yaml"] = f"{BASES[dialect]}: {base}\n{as_file('a.yaml', plain_edits(rng, 3))}"
    files["a.yaml"] += pick(
        rng, "; ; ; sub: {_base_: part.yaml, lr: 1}\n; part: {_override_: true, b: 2}\n; ENV: {X: 1}\n"
    )
    files["b.py"] = "".join(f"{key} = {value!r}\n" for key, value in as_data(plain_edits(rng, 2)).items())
    words = ["a.yaml", *["b.py"] * (rng.random() < 0.2), *some(rng, PLAIN_WORDS, [0, 1, 2])]
    for edit in plain_edits(rng, rng.randrange(3)):
        words += as_words(rng, edit)
    if rng.random() < 0.3:
        words += some(rng, f"{PLAIN_MISTAKES}; {STRAY_WORDS}", [1, 2])
        files["a.yaml"] += "\n".join(some(rng, BROKEN_LINES, [0, 0, 1]))
    options, flags = {"dialect": dialect}, ["--resolvers=program:RESOLVERS"]
    variables = VARIABLES | {pick(rng, "APP_OPT__LR; APP_COMPILE; APP_SIZES__0; APP_NOPE"): "0"}
    if rng.random() < 0.2:
        options["env_prefix"] = "APP_"
    if rng.random() < 0.3:
        options["secrets"] = [rng.choice([*PLAIN, "db", "opt", "!db", "!db.password", "sizes.0", "db.pasword"])]
        flags += ["--secrets", *options["secrets"]]
    pairs = some(rng, "opt.lr 3; compile off; +ENV.X 1; name None; ENV 1; lr; ENV.X on; otp 1; name='1'", [1, 2])
    files["program.py"] = (
        f"import pickle{LIBRARY}SCHEMA = {pick(rng, 'dict; setpoint.Config')}\nWORDS = {' '.join(pairs).split()}\n"
        f"OPTIONS = {options} | dict(resolvers=RESOLVERS)\nCHANGES = {as_data(plain_edits(rng, 1))}\n{SCEPTER_MAIN}"
    )
    added = [Edit("+added", text) for text in some(rng, "1; [2]; ${lr}; {a: 1}", [0, 3])]
    grid = axes(rng, [plain_edits(rng, 12), plain_edits(rng, 12), added])
    commands = [
        ["show", "--origins", *flags, *words],
        ["show", "--raw", *flags, *words],
        ["check", *flags, "."],
        ["diff", *flags, base, *words],
        ["explain", *flags, "name", "copy", *words],
    ]
    sweep = ["sweep", *flags, *words, *grid, "--dry-run", "--out=runs", "--format=json", "--", "train", "{overrides}"]
    uses = ["load", *(use for use in ("help", "main") if rng.random() < 0.15)]
    return Case(files, words, variables, ["name", "opt"], uses, [rng.choice(commands), sweep])


def written_tree(rng):
    """A tree like a project's, with a few lines and words that each use one of Hydra's features."""
    files = dict(TREE)
    lines = {line.partition(":")[0]: line for line in some(rng, TREE_LINES, [0, 1, 1, 2])}
    if rng.random() < 0.3:
        lines["read"] = f"read: |-\n  {table_line(rng, 'REFERENCES')}"
    if rng.random() < 0.2:
        lines["scalar"] = f"scalar: {rng.choice(differential_tests()['SCALARS'].split())}"
    files["config.yaml"] += "".join(f"{line}\n" for line in lines.values())
    if rng.random() < 0.07:
        entry = pick(rng, "opt: {a: 1}; 3; _self_; db: remote; override x: y; config; x: ???; maybe db: x; db: [[a]]")
        files["config.yaml"] = files["config.yaml"].replace("  - db", f"  - {entry}\n  - db")
    if rng.random() < 0.07:
        files["opt/adam.yaml"] = pick(rng, "- 1; x; defaults: 3; a: [; a: 1\n# @package x; # @package a b; a: 1\na: 2")
    words = some(rng, TREE_WORDS, [0, 1, 2, 3]) + some(rng, TREE_MISTAKES, [0, 0, 0, 0, 1])
    words = " ".join(words).split()
    if rng.random() < 0.2:
        words.append(f"v={table_line(rng, 'WORDS')}")
    return files, words


def in_conf(tree):
    files = {f"conf/{name}": text for name, text in tree.items()}
    return files | {"more.yaml": "n: 6\nm: {j: 2}\n", "more/far/x.yaml": "y: 1\n"}


def hydra_axes(rng):
    choices = "opt=adam,sgd; n=1,2; +new=1,[2]; db=local,remote; a=x,y; m.z=1,2; +exp=one; opt.lr=1,x; model.width=1,2"
    return [f"--grid={axis}" for axis in dict.fromkeys(some(rng, choices, [1, 2]))]


def hydra_case(rng):
    tests = differential_tests()
    make = rng.choice([tests["tree"], tests["tree"], tests["stack"], *[written_tree] * 4])
    tree, words = make(rng)
    schema, options = pick(rng, "dict; setpoint.Config"), {"hydra": "conf/config.yaml"}
    flags = ["--hydra", "conf/config.yaml"]
    if make is written_tree and rng.random() < 0.3:
        schema, options["tolerate"] = "Train", ["unknown-key"]
        flags += ["--schema=program:Train", "--tolerate=unknown-key"]
    elif rng.random() < 0.2:
        options |= rng.choice([{"secrets": [pick(rng, "m; opt.lr; n; !db")]}, {"tolerate": ["missing-option"]}])
    files = in_conf(tree)
    files["program.py"] = (
        f"{LIBRARY}{TREE_SCHEMA}SCHEMA, OPTIONS, CHANGES = {schema}, {options}, {{'m.k': 4}}\n"
        "def show(cfg: SCHEMA): print(cfg)\ndef main(): setpoint.cli(show, run_dir=True, **OPTIONS)\n"
    )
    grid = hydra_axes(rng) if make is written_tree else ["--grid=m.z=1,2", "--grid=++k=1,{j:2}"]
    commands = [
        ["show", "--raw", *flags, *words],
        ["show", "--origins", "--partial", *flags, *words],
        ["show", rng.choice(list(files)[:-3])],
        ["check", "--all-options", *flags],
        ["check", "."],
    ]
    sweep = ["sweep", *flags, *words, *grid, "--dry-run", "--out=runs", "--format=json", "--", "train", "{overrides}"]
    uses = ["load", *(use for use in ("help", "main") if rng.random() < 0.15)]
    return Case(files, words, VARIABLES | {"NUMBER": "12"}, ["m", "k"], uses, [rng.choice(commands), sweep])


def store_case(rng):
    """A program that has imported Hydra: it has a ConfigStore and resolvers, and most often takes a DictConfig."""
    tree, words = written_tree(rng)
    root, grid = pick(rng, "config; config; root; typed"), hydra_axes(rng)
    if root != "config":
        words = some(rng, STORE_WORDS, [0, 1, 2, 3]) + some(rng, STORE_MISTAKES, [0, 0, 1])
        grid = [pick(rng, "--grid=server=small,file; --grid=n=1,2; --grid=server.port=1,x")]
    job = pick(rng, JOBS)
    if job and "\nhydra:" not in tree["config.yaml"]:
        tree["config.yaml"] += f"hydra: {job}\n"
    files = in_conf(tree | STORE_FILES)
    files["program.py"] = (
        f"{STORE}SCHEMA, CHANGES = {pick(rng, 'DictConfig; DictConfig; dict')}, {{'n': 4}}\n"
        f"OPTIONS = dict(hydra='conf/{root}.yaml')\n"
        f"main = setpoint.hydra_main('conf', '{root}', {pick(rng, 'None; None; ')})(show)\n"
    )
    given = ["--hydra", f"conf/{root}.yaml", *words]
    commands = [
        ["show", "--import=program", "--origins", *given],
        ["sweep", "program:show", *given, *grid, "--dry-run", "--out=runs", "--format=json"],
    ]
    uses = [pick(rng, "load; main; main")]
    return Case(files, words, VARIABLES, ["n", "server"], uses, [rng.choice(commands)], WITH_HYDRA)


# Each function below lists the cases of one kind, as functions of a source of randomness, like those above.


def projects(corpus):
    folders = (
        folder for part in ("configs", "hydra", "repos", "hydra-programs") for folder in (corpus / part).iterdir()
    )
    return sorted(folder for folder in folders if folder.is_dir())


def config_files(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".toml", ".json"))


def commands_in(folder, commands, _rng):
    return Case({}, variables={"PROJECT_ROOT": "/project"}, commands=commands, folder=str(folder), imports=())


def is_hydra(project):
    return project.parent.name != "configs" and project.name not in ("litgpt", "nemo-rl")


def corpus_files(corpus, _rng):
    """Every file outside the Hydra trees, in the dialect that is detected for it. A case has those of one folder."""
    for project in itertools.filterfalse(is_hydra, projects(corpus)):
        folders = {}
        for path in config_files(project):
            folders.setdefault(path.parent, []).append(["show", "--origins", str(path.relative_to(project))])
        for commands in folders.values():
            yield functools.partial(commands_in, project, commands)


def corpus_options(corpus, rng):
    """The files of the Hydra trees. Finding the root of one is slow, so they are sampled; `check` reads them all."""
    files = [(project, path) for project in filter(is_hydra, projects(corpus)) for path in config_files(project)]
    for project, path in rng.sample(files, len(files)):
        yield functools.partial(commands_in, project, [["show", "--origins", str(path.relative_to(project))]])


def corpus_checks(corpus, _rng):
    for project in projects(corpus):
        yield functools.partial(commands_in, project, [["check", "."]])


def corpus_compositions(corpus, _rng):
    for case in json.loads((corpus / "hydra" / "cases.json").read_text()):
        show = ["show", "--origins", "--hydra-dir=.", f"{case['name']}.yaml", *case["overrides"]]
        yield functools.partial(commands_in, corpus / "hydra" / case["project"], [show])


def corpus_programs(corpus, _rng):
    """Hydra's examples, each with its function replaced by one that prints the config."""

    def launch(case, _rng):
        source = f"PATH = {str(corpus / 'hydra-programs' / case['program'])!r}{CORPUS_MAIN}"
        return Case({"program.py": source}, case["argv"], uses=["main"], imports=WITH_HYDRA)

    for case in json.loads((corpus / "hydra-programs" / "cases.json").read_text()):
        yield functools.partial(launch, case)


def corpus_loads(corpus, rng):
    """Files and compositions, with all that a generated case goes through. The projects take turns."""

    def load(options, words, rng):
        keys = top_keys(words[0]) if "hydra" not in options else []
        edits = [pick(rng, f"{key}=1; ~{key}; +{key}_copy=${{{key}}}") for key in rng.sample(keys, min(len(keys), 2))]
        source = f"import setpoint\nSCHEMA, OPTIONS = setpoint.Config, {options | {'tolerate': ['duplicate-key']}}\n"
        return Case({"program.py": source}, words + edits, {"PROJECT_ROOT": "/project"}, uses=["load"], imports=())

    dialects = dict.fromkeys([*sorted((corpus / "configs").glob("*/")), corpus / "repos" / "litgpt"], "native")
    dialects |= {corpus / "repos" / "nemo-rl": "nemo-rl", WHEELS / "lm_eval": "lm-eval", WHEELS / "maxtext": "maxtext"}
    groups = [[({"dialect": name}, [str(path)]) for path in config_files(top)] for top, name in dialects.items()]
    groups.append([({"dialect": "mmengine"}, [str(path)]) for path in sorted(WHEELS.glob("mmdet/.mim/configs/*/*.py"))])
    groups.append([])
    for case in json.loads((corpus / "hydra" / "cases.json").read_text()):
        root = corpus / "hydra" / case["project"] / f"{case['name']}.yaml"
        groups[-1].append(({"hydra": str(root)}, case["overrides"]))
    for group in groups:
        rng.shuffle(group)
    while any(groups):
        for group in filter(None, groups):
            yield functools.partial(load, *group.pop())


def top_keys(path):
    try:
        with open(path, encoding="utf-8") as file:
            root = yaml.compose(file)
    except yaml.YAMLError:
        return []
    if not isinstance(root, yaml.MappingNode):
        return []
    return [key.value for key, _ in root.value if not key.value.startswith("_")]
