"""Finds out how a program reads its command line, by following its source from its start up to the parse.

Nothing is run: `statements` and `expressions` work on the few kinds of value in `values`, and all else is unknown.
"""
