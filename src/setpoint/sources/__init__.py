"""Files, flags and the environment, each read into undecoded nodes."""
