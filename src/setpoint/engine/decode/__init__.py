"""The second stage: the nodes of a `Merged` become values and drafts, a `Decoded`."""
