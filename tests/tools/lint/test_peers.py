"""Real projects' sources: what they get as they are, and with drift planted in every field that can take it."""

import ast
import importlib.util
import re
import shutil
from pathlib import Path

import pytest

from setpoint.tools.lint.settings import LintSettings
from setpoint.tools.lint.source_files import lint_files

pytestmark = pytest.mark.slow

MEGATRON = ["transformer/transformer_config.py", "model_parallel_config.py", "optimizer/optimizer_config.py"]


def lint(*files, **settings):
    return lint_files([str(file) for file in files], LintSettings(**settings))


def test_megatron_has_one_untrue_entry(peer_sources):
    found = lint(*(peer_sources / "megatron").rglob("*.py"), ignore=["undocumented-field"])
    assert [each.message for each in found] == [
        "`AsyncRequest.async_fn_kwargs` is documented as `Tuple`, but declared as `Dict`"
    ]
    assert lint(peer_sources / "megatron/core" / MEGATRON[0], strict=True) == []


def test_torchtitan_has_three_undocumented_fields(peer_sources):
    assert [each.message for each in lint(*(peer_sources / "torchtitan").rglob("*.py"))] == [
        f"`{name}` is not documented" for name in ("Optimizer.beta1", "Compile.backend", "DeepSeekV3ModelArgs.mscale")
    ]


@pytest.fixture(params=["megatron", "torchtitan", "transformers"])
def copies(request, peer_sources, tmp_path):
    if request.param == "transformers":
        spec = importlib.util.find_spec("transformers") or pytest.skip("run `make peers` first")
        root, names = Path(spec.origin).parent, ["utils/quantization_config.py"]
    elif request.param == "megatron":
        root, names = peer_sources / "megatron/core", MEGATRON
    else:
        root, names = peer_sources / "torchtitan", ["config/job_config.py"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
    return [Path(shutil.copy(root / name, tmp_path / name)) for name in names]


def declarations(text):
    """Each public field or parameter that has a literal default, as its class, name, annotation and default."""
    for cls in ast.parse(text).body:
        for node in cls.body if isinstance(cls, ast.ClassDef) else []:
            if isinstance(node, ast.AnnAssign):
                found = [(node.target.id, node.annotation, node.value)]
            elif getattr(node, "name", "") == "__init__":
                pairs = zip(node.args.args[::-1], node.args.defaults[::-1], strict=False)
                found = [(given.arg, given.annotation, default) for given, default in pairs]
            else:
                found = []
            for name, annotation, default in found:
                if isinstance(default, ast.Constant) and not name.startswith("_"):
                    yield cls, name, annotation, default.value


def planted(code, name, annotation, default):
    """The entries that put this drift in a docstring, if the field can have it."""
    if code == "unknown-documented-field":
        return [f"{name}_gone: Text."]
    if code == "duplicate-documented-field":
        return [f"{name}: Text."] * 2
    if code == "wrong-documented-default":
        is_placeholder = default in (None, -1, 0, "", "auto") and default is not False
        wrong = not default if isinstance(default, bool) else (default or 0) * 2
        return [] if is_placeholder else [f"{name}: Text. Defaults to {wrong!r}."]
    is_plain = annotation and re.fullmatch(r"(Optional\[)?(int|float|bool|str)(\]| \| None)?", ast.unparse(annotation))
    return [f"{name} (dict): Text."] if is_plain else []


@pytest.mark.parametrize(
    "code",
    ["unknown-documented-field", "duplicate-documented-field", "wrong-documented-default", "wrong-documented-type"],
)
def test_drift_planted_in_docstrings_is_caught(copies, code):
    expected = set()
    for file in copies:
        text, entries = file.read_text(), {}
        for cls, name, *declared in declarations(text):
            if new := planted(code, name, *declared):
                entries.setdefault(cls, []).extend(new)
                expected.add((cls.name, name))
        lines = text.split("\n")
        for cls, new in reversed(entries.items()):
            first = cls.body[0]
            end = first.end_lineno if ast.get_docstring(cls) else first.lineno - 1
            lines[first.lineno - 1 : end] = ['    """Args:', *(f"        {entry}" for entry in new), '    """']
        file.write_text("\n".join(lines))
    caught = {
        re.match(r"`(\w+)\W+(?:documents `)?(\w+?)(?:_gone)?`", each.message).groups()
        for each in lint(*copies, select=[code])
    }
    assert len(expected) > 40
    # That class stores every keyword that it is given, so no name is unknown to it.
    excused = {"AutoRoundConfig"} if code == "unknown-documented-field" else set()
    assert {owner for owner, _ in expected - caught} <= excused


def test_a_field_planted_in_a_documented_class_is_caught(copies):
    expected = set()
    for file in copies:
        tree = ast.parse(file.read_text())
        for cls in (node for node in tree.body if isinstance(node, ast.ClassDef) and not node.name.endswith("Mixin")):
            init = next((node for node in cls.body if getattr(node, "name", "") == "__init__"), None)
            if init and init.args.args[1:] and re.search(r"Args:|Parameters:", ast.get_docstring(cls) or ""):
                init.args.kwonlyargs.append(ast.arg("planted"))
                init.args.kw_defaults.append(None)
            elif not init and cls.decorator_list and any(isinstance(node, ast.Expr) for node in cls.body[1:]):
                cls.body += ast.parse("planted: int = 0").body
            else:
                continue
            expected.add(f"`{cls.name}.planted` is not documented")
        file.write_text(ast.unparse(tree))
    assert len(expected) > 5
    assert expected <= {each.message for each in lint(*copies)}
