"""`python -m setpoint`, which finds the same modules as the `setpoint` program."""

import os
import sys

# Python has put the working folder first, where a `yaml.py` of the checked repository would be taken for PyYAML.
if not sys.flags.safe_path and os.path.isdir(sys.path[0]) and os.path.samefile(sys.path[0], os.curdir):
    del sys.path[0]

from setpoint.commands.main import main

raise SystemExit(main())
