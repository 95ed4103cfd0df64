"""The index of Python source, which is read without being run, and what its docstrings say.

A `Module` holds one file's definitions, bindings and string literals. `SourceIndex` parses each file once, and follows
names through imports, aliases and bases. It is built on `ast` because griffe's loader drops the classes inside
functions, and one of two definitions with the same name.
"""
