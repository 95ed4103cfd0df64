"""What a project tells Hydra: where its trees are, which files are their roots, and what it stores."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from setpoint.argv.words import Word
from setpoint.dialects.hydra.grammar import DIR, NAME, PATH
from setpoint.pysource.syntax import call_at, last_name
from setpoint.tools.project.launches.hydra_words import sorted_words
from setpoint.tools.project.store_calls import StoreCall, store_calls
from setpoint.tools.project.workspace import Workspace, folders_above
from setpoint.tools.shell.text import OPEN

_DECORATOR = re.compile(r"@(?:\w++\.)*+(hydra_main|hydra_runner|main)\((?=\s*+[^\s)])")
_INITIALIZE = re.compile(r"initialize(?:_config_dir|_config_module)?\((?=\s*+[^\s)])")
_COMPOSE = re.compile(r"compose\(")
_FOLDER_KEYWORDS = {
    "initialize": "config_path",
    "initialize_config_dir": "config_dir",
    "initialize_config_module": "config_module",
}

Overrides = tuple[tuple[str, str], ...]  # each key, with its `+`, and its value


@dataclass(frozen=True)
class Entry:
    """One `@hydra.main`, one `compose`, or one command that names a root.

    Attributes:
        script: The program.
        folder: The tree.
        root: The name of the root config, if the source gives one.
        needs_name: The program has no root of its own, so the command line names one.
        overrides: Those that go with this root.
        arguments: What a decorator is given, by its name and the keyword.
        line: That decorator's.
    """

    script: str
    folder: str
    root: str | None
    needs_name: bool = False
    overrides: Overrides = ()
    arguments: dict[tuple[str, str], ast.expr] = field(default_factory=dict)
    line: int = 0


class Programs:
    """Read from source.

    Attributes:
        entries: Those whose folder exists.
        stored: The calls that store a config.
        search_path: What Hydra plug-ins add to it. None stands for an entry that is computed.
        texts: The text of each entry's script.
        imports: The words in its import statements.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.entries: list[Entry] = []
        self.search_path: list[str | None] = []
        self.imports: dict[str, set[str]] = {}
        self.texts: dict[str, str] = {}
        self._workspace = workspace
        self._decorators: set[str] = set()
        calls: list[StoreCall] = []
        for path, text in workspace.sources_with("hydra", "cs.store("):
            if entries := [*self._decorated(path, text), *self._composed(path, text)]:
                self.entries += entries
                self.texts[path], self.imports[path] = text, _imported_words(text)
            calls += workspace.memo.get(("store calls", path), partial(store_calls, path, text), given=text)
            if "(SearchPathPlugin)" in text:
                self.search_path += re.findall(r"""(?<!f)["']((?:pkg|file)://[\w./-]+)["']""", text) or [None]
        self.stored = [each for call in calls for each in self._at_callers(call)]
        mentions = dict.fromkeys(map(tuple, workspace.scripts.mentions(NAME, " -cn"))) if self.entries else ()
        self.entries += list(filter(None, map(self._mentioned, mentions)))

    def makes(self, script: str, call: StoreCall) -> bool:
        """Whether a program has this call or imports a module beside it that does, in a function that is in use."""
        folder, name = os.path.split(call.file.removesuffix(".py").removesuffix(f"{os.sep}__init__"))
        imports = self.imports[script]
        is_imported = name in imports and (folder == os.path.dirname(script) or os.path.basename(folder) in imports)
        if call.file != script and not is_imported:
            return False
        function = call.scope.partition(".<locals>")[0].rpartition(".")[2]
        if not function or function.startswith("__"):
            return True
        use = re.compile(rf"(?<!def )\b{re.escape(function)}\b")
        return any(use.search(self._workspace.sources[path]) for path in (script, call.file))

    def folder_around(self, inner: str, near: str) -> str | None:
        """The nearest folder of the project with this relative path, from `near` upwards."""
        top = os.path.abspath(self._workspace.top)
        around = [*(each for each in folders_above(os.path.abspath(near)) if each.startswith(top)), f"{top}/src"]
        found = (path for each in around if os.path.isdir(path := os.path.join(each, inner)))
        return next(map(self._workspace.spelt, found), None)

    def package_folder(self, name: str, near: str) -> str | None:
        """The project's own folder for a dotted name: around `near`, or else the only one that there is."""
        inner = name.replace(".", os.sep).strip(os.sep)
        if folder := self.folder_around(inner, near):
            return folder
        found = [path for root in self.import_roots if os.path.isdir(path := os.path.join(root, inner))]
        return self._workspace.spelt(found[0]) if len(found) == 1 else None

    @cached_property
    def import_roots(self) -> set[str]:
        """The folders that hold a top-level package."""
        sources = self._workspace.sources
        packages = {os.path.dirname(path) for path in sources if os.path.basename(path) == "__init__.py"}
        return set(map(os.path.dirname, packages)) - packages

    def _reader(self, path: str, text: str) -> _PathReader:
        return _PathReader(path, text, lambda name: self.package_folder(name, os.path.dirname(path)))

    def folder_for(self, script: str, written: str | None) -> str | None:
        """The folder that a program's `config_path` names."""
        if written is not None and written.startswith("pkg://"):
            return self.package_folder(written.removeprefix("pkg://"), os.path.dirname(script))
        folder = None if written is None else os.path.join(os.path.dirname(script), written) or os.curdir
        return self._workspace.spelt(folder) if folder and os.path.isdir(folder) else None

    def _decorated(self, path: str, text: str) -> Iterator[Entry]:
        reader = self._reader(path, text)
        for match in _DECORATOR.finditer(text):
            is_first = not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
            given = _arguments(call_at(text, match.start(1)) if is_first else None, "config_path", "config_name")
            if not given.keys() & {"config_path", "config_name"}:
                continue
            self._decorators.add(match[1])
            written, name = given.get("config_path"), given.get("config_name")
            if folder := self.folder_for(path, reader.value(written) if written else os.curdir):
                needs_name = name is None or (isinstance(name, ast.Constant) and name.value is None)
                arguments = {(match[1], keyword): value for keyword, value in given.items()}
                root, line = reader.value(name) if name else None, text.count("\n", 0, match.start()) + 1
                yield Entry(path, folder, root, needs_name, arguments=arguments, line=line)

    def _composed(self, path: str, text: str) -> Iterator[Entry]:
        """A `compose` belongs to the last `initialize` above it."""
        reader, starts = self._reader(path, text), list(_INITIALIZE.finditer(text))
        for match, after in zip(starts, [*starts[1:], None], strict=False):
            keyword = _FOLDER_KEYWORDS[match[0][:-1]]
            call = call_at(text, match.start())
            is_hydras = not re.search(r"(?:\w|(?<!hydra)(?<!experimental)\.)$", text[: match.start()][-20:])
            given = _arguments(call, keyword) if is_hydras else {}
            written = reader.value(given[keyword]) if keyword in given else None
            folder = self.folder_for(path, f"pkg://{written}" if written and keyword == "config_module" else written)
            if folder is None:
                continue
            yield Entry(path, folder, None)
            for compose in _COMPOSE.finditer(text, match.end(), after.start() if after else len(text)):
                given = _arguments(call_at(text, compose.start()), "config_name", "overrides")
                overrides = given.get("overrides", ast.List([]))
                if "config_name" in given and isinstance(overrides, ast.List):  # others may add any key
                    root = reader.value(given["config_name"])
                    yield Entry(path, folder, root, overrides=_overrides_of(map(_text_of, overrides.elts)))

    def _at_callers(self, call: StoreCall) -> Iterator[StoreCall]:
        """A decorator that stores its own argument does so only for the programs that pass one."""
        if call.parameter is None or call.parameter[0] not in self._decorators:
            yield call
            return
        for entry in self.entries:
            if node := entry.arguments.get(call.parameter):
                passed = StoreCall(entry.script, call.group, call.name, call.package)
                yield passed
                if call.name is None and entry.root:
                    yield passed._replace(name=entry.root.removesuffix(".yaml"), node=node)

    def _mentioned(self, mention: tuple[str, ...]) -> Entry | None:
        """For a command that names a root, and of whose program only one has such a path."""
        start = next(
            (n for n, word in enumerate(mention) if word.endswith(".py") or mention[n - 1 : n] == ("-m",)), None
        )
        words = sorted_words(list(map(Word, mention[(start or 0) + 1 :])))
        if start is None or NAME not in words.locating or DIR in words.locating:
            return None
        path = mention[start].rpartition(OPEN)[2]
        if not path.endswith(".py"):
            path = f"{path.replace('.', os.sep)}.py"
        ending = os.sep + os.path.normpath(path).lstrip(f".{os.sep}")
        programs = {e.script: e for e in self.entries if e.arguments and f"{os.sep}{e.script}".endswith(ending)}
        if len(programs) != 1:
            return None
        [entry] = programs.values()
        root, given = words.locating[NAME].text, words.locating.get(PATH)
        folder = entry.folder if given is None else self.folder_for(entry.script, given.text.replace(OPEN, "$"))
        if (
            folder is None
            or OPEN in root
            or not os.path.isfile(os.path.join(folder, f"{root.removesuffix('.yaml')}.yaml"))
        ):
            return None
        overrides = _overrides_of(word.text for word in words.overrides)
        return replace(entry, folder=folder, root=root, needs_name=False, overrides=overrides, line=0)


def _overrides_of(words: Iterable[str]) -> Overrides:
    parts = (word.replace(OPEN, "$").partition("=") for word in words)
    return tuple((key, value) for key, equals, value in parts if equals)


def _text_of(node: ast.expr) -> str:
    """What is computed is open."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text_of, node.values))
    return str(node.value) if isinstance(node, ast.Constant) else OPEN


def _imported_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^[ \t]*+(?:from|import) (.*)", text))))


def _arguments(call: ast.Call | None, *positional: str) -> dict[str, ast.expr]:
    if call is None:
        return {}
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return dict(zip(positional, call.args, strict=False)) | keywords


class _PathReader:
    """Works out the usual ways to write a path from `__file__`, or from a package's name."""

    def __init__(self, path: str, text: str, package_folder: Callable[[str], str | None]) -> None:
        self._path, self._text, self._package_folder = path, text, package_folder

    def value(self, node: ast.expr, depth: int = 0) -> str | None:
        def of(*parts: ast.expr) -> list[str] | None:
            values = [self.value(part, depth + 1) for part in parts]
            return None if None in values or not values else [str(value) for value in values]

        match node if depth < 20 else None:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id="__file__"):
                return os.path.abspath(self._path)
            case ast.Name(id=name):
                assigned = re.search(rf"^{name} *(?::[^=\n]*)?= *(.+)", self._text, re.MULTILINE)
                call = assigned and call_at(f"str({assigned[1]}\n)", 0)
                return self.value(call, depth + 1) if call else None
            case ast.BinOp(op=ast.Div() | ast.Add()) if isinstance(node, ast.BinOp) and (
                parts := of(node.left, node.right)
            ):
                return os.path.join(*parts) if isinstance(node.op, ast.Div) else "".join(parts)
            case ast.Attribute(value=owner, attr="parent" | "stem" as part) if parts := of(owner):
                folder, name = os.path.split(parts[0])
                return folder if part == "parent" else os.path.splitext(name)[0]
            case ast.Subscript(value=ast.Attribute(value=owner, attr="parents"), slice=ast.Constant(value=int(up))):
                parts = of(owner)
                return os.path.normpath(os.path.join(parts[0], *[os.pardir] * (min(up, 50) + 1))) if parts else None
            case ast.Call(func=function, args=args):
                name = last_name(function)
                if name == "files" and (parts := of(*args)):
                    package = self._package_folder(parts[0])
                    return package and os.path.abspath(package)
                if name in ("joinpath", "resolve", "absolute", "as_posix") and isinstance(function, ast.Attribute):
                    args = [function.value, *args]
                elif name not in ("str", "Path", "join", "abspath", "realpath", "normpath", "dirname"):
                    return None
                if parts := of(*args):
                    return os.path.dirname(parts[0]) if name == "dirname" else os.path.join(*parts)
        return None
