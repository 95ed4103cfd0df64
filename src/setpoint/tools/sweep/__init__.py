"""Runs one function for many configs.

Every back end starts one `warden` for each run, and only decides where. The warden locks the run's folder, checks the
sweep's version, starts the program, keeps its log, and records how it ended. It runs none of the user's code, so it can
stop a run that is stuck in a C call.

Where the schema is an `ArgumentParser`, `parser_points` reads the command with `parser_line`, and writes `{flags}` with
`parser_flags`.
"""
