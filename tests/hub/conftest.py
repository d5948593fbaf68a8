import pytest


@pytest.fixture(autouse=True)
def no_hub(offline):
    """Only the scripts that `test_mock_hub.py` starts make requests, and only to its mock."""
