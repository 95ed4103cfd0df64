"""Reads the commands of shell scripts, pages and docstrings. Nothing is run.

`snippets` finds the shell text in a file, `cuts` mends its broken lines, and `walker` follows it as bash would.
`launchers` then finds the program behind each command.
"""
