"""How each leaf type is read from text and written back. A new type is a line in `standard.CODECS`."""
