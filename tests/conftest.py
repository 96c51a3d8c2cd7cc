import pytest

from tests.kit import User


@pytest.fixture
def user(tmp_path):
    """A user whose repository is yet to be made with `user.create()`."""
    return User(tmp_path / "home")
