"""How the files and the command line of another tool are read. Each is an `engine.dialect.Dialect`."""
