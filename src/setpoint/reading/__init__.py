"""YAML, JSON and TOML files, read into undecoded nodes."""
