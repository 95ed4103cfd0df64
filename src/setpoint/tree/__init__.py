"""Settings as their sources give them: undecoded text, each node with its place."""
