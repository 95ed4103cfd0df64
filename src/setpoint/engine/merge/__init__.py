"""The first stage: layers and overrides become one tree of nodes, a `Merged`.

A node's `source.rank` is its place in the order: defaults, tuned table, files, variables, flags. A `Navigator` reads a
tree beside its shapes, and a `Cursor` is one place in it. A `Merger` is a navigator that also merges: it starts from
one `Merged` and gives the next.

A change inside a reference is deferred until the flags have applied. `references` then puts a copy of the target there
and makes the change, so later stages see a plain tree. The last steps of a merge fill a saved config's marks, and carry
an override to the uses of a Python config's variable.
"""
