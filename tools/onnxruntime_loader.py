"""Imports ONNX Runtime with its telemetry disabled. Scripts import it from here, which ruff enforces."""

import os

# The library reads this variable when it is loaded. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: E402, TID251

__all__ = ["onnxruntime"]
