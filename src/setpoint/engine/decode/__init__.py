"""The second stage: the nodes of a `Merged` become values and drafts, a `Decoded`.

`decoder` lists one part for each kind of shape. A part is handed a `Decoding`, and calls its `decode` for what is
inside the part's node.
"""
