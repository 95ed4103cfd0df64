"""The modules read so far, and the resolution of names from file to file, as the import system would do it."""

from __future__ import annotations

import ast
import builtins
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from setpoint.diagnostics.model import ConfigError
from setpoint.pysource.classes import Class
from setpoint.pysource.modules import Binding, Definition, Import, Module
from setpoint.pysource.reading import bytes_of, module_of, read_module, read_tree
from setpoint.pysource.syntax import parse_source

_MAX_HOPS = 50


@dataclass(frozen=True)
class Value:
    """The expression that is assigned to a name.

    Attributes:
        node: The expression.
        module: The module in which its names have their meaning.
    """

    node: ast.expr
    module: Module


@dataclass(frozen=True)
class Lineage:
    """A class and its bases.

    Attributes:
        classes: The class, and then its bases, the nearest first.
        complete: Whether every base was found. One that was not may declare and document anything.
    """

    classes: tuple[Class, ...]
    complete: bool


class Outside(str):
    """The last part of a name in an opaque package, such as `BaseModel`. `parts` has the whole name."""

    parts: tuple[str, ...]

    def __new__(cls, parts: tuple[str, ...]) -> Outside:
        name = super().__new__(cls, parts[-1])
        name.parts = parts
        return name


# A path is a module or a package, without its suffix. A string is the name of a builtin, or an `Outside`.
Found = Definition | Value | Path | str | None


class SourceIndex:
    """Parses each file once, when it is asked for or when a name leads to it.

    Args:
        opaque: Top-level packages that names are not followed into.
        keep_trees: Keep whole syntax trees, for a caller that will search `Module.strings`.
        roots: Further folders that hold top-level packages.
        is_strict: A name that a module binds in two ways, as in a `try` and its `except`, leads nowhere.
        trusts: Whether the installed package of a top-level name is the one that the source was written for.
        read: Gives a file's bytes, or raises OSError.
        parsed: Modules by their real paths, which several indexes may share.
    """

    def __init__(
        self,
        opaque: Collection[str] = (),
        *,
        keep_trees: bool = False,
        roots: Iterable[str] = (),
        is_strict: bool = False,
        trusts: Callable[[str], bool] = lambda name: True,
        read: Callable[[str], bytes] = bytes_of,
        parsed: dict[str, Module] | None = None,
    ) -> None:
        self._bytes_of = read
        self._parsed = {} if parsed is None else parsed
        self._trusts = trusts
        self._further_roots = [Path(root).absolute() for root in roots]
        self._is_strict = is_strict
        self._opaque = opaque
        self._keep_trees = keep_trees
        self._modules: dict[str, Module | None] = {}
        self._lineages: dict[Class, Lineage] = {}
        self._roots: dict[tuple[str, str], list[Path]] = {}
        self._words: dict[Path, str | None] = {}
        self._stars: dict[Module, list[Found]] = {}
        self._members: dict[tuple[Path, str], Found] = {}
        self._following: set[tuple[Path, str]] = set()
        self._exists = cache(_exists)
        self._real_path: Callable[[str], str] = cache(os.path.realpath)
        self._is_package = cache(lambda folder: os.path.isfile(folder / "__init__.py"))

    @property
    def files_read(self) -> list[str]:
        return list(self._modules)

    @property
    def unparsed(self) -> list[str]:
        return [path for path, module in self._modules.items() if module is None]

    def read(self, path: str) -> Module:
        """Raises ConfigError."""
        key = self._real_path(path)
        module = self._modules.get(key) or self._parsed.get(key)
        module = module or read_module(path, self._bytes_of, keep_tree=self._keep_trees)
        self._modules[key] = self._parsed[key] = module
        return module

    def module_with_tree(self, path: str) -> tuple[Module, ast.Module] | None:
        """With the syntax tree, which a module does not keep. None if the file cannot be read or parsed."""
        key = self._real_path(path)
        if key in self._modules or key in self._parsed:
            module = self.module(path)
            return (module, parse_source(module.source.text)) if module else None
        try:
            source, tree = read_tree(path, self._bytes_of)
            module = self._modules[key] = self._parsed[key] = module_of(source, tree, keep_tree=self._keep_trees)
        except (ConfigError, RecursionError):
            self._modules[key] = None
            return None
        return module, tree

    def add(self, module: Module) -> None:
        """Use a module that is already parsed, in place of its file."""
        self._modules[self._real_path(module.source.name)] = module
        self._members.clear()

    def module(self, path: str) -> Module | None:
        """None if the file cannot be read or parsed."""
        key = self._real_path(path)
        if key not in self._modules:
            try:
                self.read(path)
            except ConfigError:
                self._modules[key] = None
        return self._modules[key]

    def lineage(self, cls: Class, depth: int = 0) -> Lineage:
        if cls not in self._lineages:
            self._lineages[cls] = Lineage((cls,), False)  # ends the recursion if the bases form a cycle
            order, complete = [cls], True
            for base in cls.bases:
                found = self.origin(base, cls.module, cls.scope, cls.line)
                if isinstance(found, Class) and depth < _MAX_HOPS:
                    inherited = self.lineage(found, depth + 1)
                    # A shared base comes after all that derive from it, as in Python's own order.
                    order = [known for known in order if known is cls or known not in inherited.classes]
                    order += [known for known in inherited.classes if known is not cls]
                    complete &= inherited.complete
                elif not isinstance(found, str):
                    complete = False
            self._lineages[cls] = Lineage(tuple(order), complete)
        return self._lineages[cls]

    def origin(self, node: ast.expr, module: Module, scope: str = "", before: int | None = None) -> Found:
        """What an expression names, through aliases and without type arguments."""
        for _ in range(_MAX_HOPS):
            found = self.find(node.value if isinstance(node, ast.Subscript) else node, module, scope, before)
            if not isinstance(found, Value):
                return found
            node, module, scope, before = found.node, found.module, "", found.node.lineno
        return None

    def find(self, node: ast.expr, module: Module, scope: str = "", before: int | None = None) -> Found:
        """What a plain or dotted name is bound to."""
        if isinstance(node, ast.Attribute):
            return self.member(self.find(node.value, module, scope, before), node.attr)
        if not isinstance(node, ast.Name):
            return None
        if binding := module.binding(node.id, scope, before):
            return None if self._is_strict and module.has_rivals(node.id) else self.follow(binding, module)
        return node.id if hasattr(builtins, node.id) else self._star_imported(module, node.id)

    def find_dotted(self, name: str, folder: str = os.curdir) -> Found:
        """What an absolute name such as `torch.optim.Adam` is bound to, for a program in `folder`."""
        return self._import(Import(0, tuple(name.split("."))), os.path.abspath(folder))

    def follow(self, binding: Binding, module: Module) -> Found:
        """What one of a module's bindings leads to."""
        if isinstance(binding, Import):
            return self._import(binding, _folder_of(module))
        return binding if isinstance(binding, Definition) else Value(binding, module)

    def _import(self, binding: Import, folder: str, *, is_star: bool = False) -> Found:
        if binding.level:
            starts, parts = [Path(os.path.normpath(Path(folder, *[".."] * (binding.level - 1))))], binding.parts
        elif binding.parts[0] in self._opaque:
            return Outside(binding.parts)
        else:
            starts, parts = self.packages(folder, binding.parts[0]), binding.parts[1:]
        # In `from a.b import c` and `from a.b import *`, `b` is a module even if `a` binds that name to something else.
        module_parts = len(parts) if is_star else len(parts) - 1
        for start in starts:
            found: Found = start
            for index, part in enumerate(parts):
                if index < module_parts and isinstance(found, Path) and _exists(found / part):
                    found /= part
                else:
                    found = self.member(found, part)
            if found:
                return found
        return None

    def packages(self, folder: str, name: str) -> list[Path]:
        """Where a top-level name may be: around the importing file, in the working folder, or installed."""
        if (folder, name) not in self._roots:
            around = [root for root in (Path(folder), *Path(folder).parents) if not self._is_package(root)]
            own = [*around, *self._further_roots, Path.cwd(), Path.cwd() / "src"]
            installed = [Path(entry) for entry in sys.path if self._exists(Path(entry, name))]
            if installed and not self._trusts(name):
                own, installed = [root for root in own if root in self._further_roots or root not in installed], []
            roots = dict.fromkeys([*own, *installed, Path(folder)])
            self._roots[folder, name] = [root / name for root in roots if self._exists(root / name)]
        return self._roots[folder, name]

    def member(self, owner: Found, name: str) -> Found:
        if isinstance(owner, str):
            return Outside((*getattr(owner, "parts", (owner,)), name))
        if isinstance(owner, Class):
            nested = owner.module.binding(owner.inner_scope + name)
            return nested if isinstance(nested, Definition) else None
        if not isinstance(owner, Path):
            return None
        if self._following:  # within a cycle of imports, the answer depends on the way there
            return self._module_member(owner, name)
        if (owner, name) not in self._members:
            self._members[owner, name] = self._module_member(owner, name)
        return self._members[owner, name]

    def _module_member(self, owner: Path, name: str) -> Found:
        found = None
        file = file_of(owner)
        circular = (owner, name) in self._following or len(self._following) > _MAX_HOPS
        if file and not circular and (module := self.module(file)):
            self._following.add((owner, name))
            try:
                binding = module.binding(name)
                if not (self._is_strict and module.has_rivals(name)):
                    found = self.follow(binding, module) if binding else self._star_imported(module, name)
            finally:
                self._following.remove((owner, name))
        return found or (owner / name if _exists(owner / name) else None)

    def star_sources(self, module: Module) -> list[Found]:
        """The modules of its `from x import *` statements."""
        if module not in self._stars:
            self._stars[module] = []  # ends the recursion if they form a cycle
            self._stars[module] = [self._import(star, _folder_of(module), is_star=True) for star in module.star_imports]
        return self._stars[module]

    def _star_imported(self, module: Module, name: str) -> Found:
        for package in reversed(self.star_sources(module)):
            if isinstance(package, Outside) and name in getattr(
                sys.modules.get(".".join(package.parts)), "__all__", ()
            ):
                return Outside((*package.parts, name))
            if isinstance(package, Path) and self._may_bind(package, name) and (found := self.member(package, name)):
                return found
        return None

    def _may_bind(self, package: Path, name: str) -> bool:
        """A look at its words spares the parse of most files, where a package has a thousand `import *`."""
        if package not in self._words:
            try:
                text = self._bytes_of(file_of(package) or "").decode(errors="replace")
            except OSError:
                text = "import *"
            exports = re.search(r"^__all__ = (\[[^\]]*\])\s*\Z", text, re.MULTILINE)
            self._words[package] = None if "import *" in text else exports[1] if exports else text
        return (words := self._words[package]) is None or name in words


def file_of(module: Path) -> str | None:
    """None for a package without an `__init__.py`."""
    return next((file for file in (f"{module}/__init__.py", f"{module}.py") if os.path.isfile(file)), None)


def _folder_of(module: Module) -> str:
    return os.path.dirname(os.path.abspath(module.source.name))


def _exists(module: Path) -> bool:
    return os.path.isdir(module) or os.path.isfile(f"{module}.py")
