"""The editor's view of the project checker. Only `protocol` knows the Language Server Protocol."""
