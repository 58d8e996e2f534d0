"""Options for `array.at[...]` in inner loops."""

from typing import Any

# For indices that are valid by construction. Checking them would cost as much as using them.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
