"""Runs the examples in docstrings and pages, each block in a process of its own.

Text goes from `tools.markup` (regions) through `pieces` (which of them run) to `blocks` (groups of statements).
Whatever `pieces` leaves out becomes an `Omission`, which is reported.

The command never imports documented code. It starts a `worker`, which imports and collects, and then forks one child
for each block. If an import kills the worker, a new one starts without that module. Each child appends to a record file
the number of each statement, and at last its verdict. A record with no verdict is a crash or a timeout, at its last
line. The worker watches its pipe to the command, so even `kill -9` of the command ends the children. Where
`fork_hazards` finds an open device, or a failure that a fork can cause, a child is a fresh interpreter instead.

The pytest plug-in uses the same collection and the same `Isolator`, but forks from pytest's own process, so that
fixtures apply. Its fresh interpreter is a second pytest.
"""
