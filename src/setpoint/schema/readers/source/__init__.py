"""The readers of Python source, which is never imported. They give the shapes that the live readers give.

What the source does not show is left open: a type is `Unknown`, a default is omitted, and a section takes other keys.

A section's owner is a `Declaration`, which builds a dict. A test holds these readers to the live ones: they may say
less, but nothing different.
"""
