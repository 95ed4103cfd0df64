"""What a run tells the processes that it starts, through their environment."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from setpoint.engine.run_place import FOLDER_VARIABLE, LAUNCH_VARIABLE
from setpoint.secrets.mask import SECRETS_VARIABLE, Withheld


def variables(launch: Mapping[str, Any], secrets: Withheld) -> dict[str, str]:
    return {
        FOLDER_VARIABLE: launch["folder"],
        LAUNCH_VARIABLE: json.dumps(launch),
        SECRETS_VARIABLE: json.dumps(secrets),
    }


def launch() -> dict[str, Any]:
    with suppress(ValueError):
        found = json.loads(os.environ.get(LAUNCH_VARIABLE, ""))
        if isinstance(found, dict) and found.get("folder") == os.environ.get(FOLDER_VARIABLE):
            return found
    return {}
