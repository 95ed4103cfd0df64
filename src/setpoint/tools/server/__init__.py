"""The editor's view of the project checker."""
