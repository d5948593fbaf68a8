import gc

import pytest


@pytest.fixture(autouse=True)
def quick_and_offline(offline):
    """Every run starts with a full garbage collection, which would take longer than the run itself."""
    gc.freeze()
    yield
    gc.unfreeze()
