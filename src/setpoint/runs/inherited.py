"""What a run tells the processes that it starts, through their environment."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from setpoint.engine.run_place import FOLDER_VARIABLE, LAUNCH_VARIABLE, inherited_launch
from setpoint.secrets.mask import SECRETS_VARIABLE, Withheld


def variables(launch: Mapping[str, Any], secrets: Withheld) -> dict[str, str]:
    return {
        FOLDER_VARIABLE: launch["folder"],
        LAUNCH_VARIABLE: json.dumps(launch),
        SECRETS_VARIABLE: json.dumps(secrets),
    }


launch = inherited_launch  # a plain launch asks too, and imports nothing of this package
