"""These run on four virtual XLA CPU devices, in the environment of `make test-xla`. None may skip."""

import pytest


@pytest.fixture(scope="session")
def xla():
    from siud.engine.devices import open_device

    return open_device("xla-cpu")
