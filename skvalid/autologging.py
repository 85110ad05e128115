"""Keep our own fits out of the user's MLflow runs, where autologging would put them."""

import contextlib
import sys
from typing import Any

from skvalid.caching import SharedContext


def _switched_off() -> contextlib.AbstractContextManager[Any]:
    # Autologging is on only if MLflow has been imported.
    tools = sys.modules.get("mlflow.utils.autologging_utils")
    return tools.disable_autologging() if tools else contextlib.nullcontext()


without_autologging = SharedContext(_switched_off)
