"""Reads the commands of shell scripts, pages and docstrings. Nothing is run.

`snippets` finds the shell text in a file, `cuts` mends its broken lines, and `walker` follows it as bash would.
`launchers` then finds the program behind each command.

Each character keeps its offset, so a word in a variable is reported where it is written. What only a run could tell is
the character `OPEN`. A test holds the words to real bash.
"""
