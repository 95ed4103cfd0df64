"""Finds out how a program reads its command line, by following its source from its start up to the parse.

Nothing is run: `statements` and `expressions` work on the few kinds of value in `values`, and all else is unknown.

A call that is given a parser is followed, and so is a limited number of others. A parser that reaches code which is not
read becomes open: it may have any flag.
"""
