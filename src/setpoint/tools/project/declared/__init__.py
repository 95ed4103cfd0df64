"""Holds a project's configs to what its Python source declares. Nothing is imported.

`code` reads the source. `links` ties a file to its declaration, and `callees` a section to the class that it names.
`probes` has the engine decode by those shapes, `verdicts` keeps what counts, and `neighbours` looks at what is left.

`libraries` is the table of config libraries: how each is handed a class, and what it accepts.
"""
