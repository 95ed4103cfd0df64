"""Writing a config out, and proving by reading it back that a rerun gets the same."""
