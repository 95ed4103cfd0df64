"""The first stage: layers and overrides become one tree of nodes, a `Merged`."""
