"""Holds the commands of a project's scripts and pages to the programs that they start.

`tools.shell` finds each launch, `tracing` finds how its program reads the command line, and `review` compares the two.
Hydra's overrides and setpoint's flags go through the engine. `flag_check` reads a parser's flags itself, since argparse
stops at the first mistake and knows no places. A test holds it to argparse.
"""
