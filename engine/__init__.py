"""Load, generate, train and merge, on CPU, CUDA and XLA. The only room that imports torch."""

import os

# Nothing is sent anywhere unless the user sets it. The libraries read these as they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ENABLE_RUNTIME_UPTIME_TELEMETRY", "0")
# XLA would otherwise warn of its own deprecations at every compile.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
