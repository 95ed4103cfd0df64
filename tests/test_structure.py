"""Rules for the source tree that import-linter cannot state."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import grimp

import setpoint

SOURCE = Path(setpoint.__file__).parent

# Whole features that most launches do not use. Nothing else of setpoint is imported late by the engine or the schema.
LOADED_ON_FIRST_USE = {
    "engine.given_texts",
    "engine.instances.arguments",
    "engine.instances.factory_calls",
    "engine.instances.nested_models",
    "engine.instances.rebuilds",
    "engine.interpolation.interpolator",
    "engine.left_out",
    "engine.merge.additions",
    "engine.merge.following",
    "engine.merge.references",
    "engine.merge.renames",
    "engine.merge.repeated_flags",
    "engine.merge.secret_keys",
    "engine.merge.section_files",
    "engine.mistakes.exclusions",
    "engine.mistakes.messages",
    "engine.mistakes.rejections",
    "engine.mistakes.typos",
    "engine.restoring",
    "engine.subclass_defaults",
    "engine.targets.allow_list",
    "engine.targets.decoding",
    "engine.targets.dumps",
    "engine.targets.spellings",
    "engine.tuning",
    "engine.used_variables",
    "formats.dialect_signs",
    "formats.evaluator",
    "formats.inline",
    "formats.operands",
    "pysource.class_source",
    "pysource.classes",
    "pysource.index",
    "schema.bounds",
    "schema.codecs.frameworks",
    "schema.discriminators",
    "schema.flag_table",
    "schema.guarded_names",
    "schema.readers.calls",
    "schema.readers.parsers",
    "schema.readers.pydantic_models",
    "schema.readers.pydantic_secrets",
    "schema.readers.tyro_defaults",
    "schema.renames",
}


def nodes_in(*folders, kind):
    files = [file for folder in folders for file in (SOURCE / folder).rglob("*.py")]
    assert files
    return [node for file in files for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, kind)]


def test_no_modules_import_each_other_even_inside_functions_or_for_type_checkers():
    graph = grimp.build_graph("setpoint", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 200  # a cycle raises, and names itself


def test_the_engine_and_the_schema_import_only_whole_features_late():
    functions = nodes_in("engine", "schema", kind=ast.FunctionDef)
    late = {node.module for function in functions for node in ast.walk(function) if isinstance(node, ast.ImportFrom)}
    assert {name.removeprefix("setpoint.") for name in late if name.startswith("setpoint")} == LOADED_ON_FIRST_USE


def test_the_engine_names_no_dialect():
    files = list((SOURCE / "engine").rglob("*.py"))
    assert files
    assert [file.name for file in files if "hydra" in file.read_text().lower()] == []


def test_a_name_stands_for_one_class():
    names = Counter(node.name for node in nodes_in(".", kind=ast.ClassDef) if not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == ["Config"]  # SCEPTER's has its users' name for it
