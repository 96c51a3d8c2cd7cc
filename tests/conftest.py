import signal

import pytest

from tests.kit import User

# Under `nohup` or `&` these are ignored, and every program that a test interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def user(tmp_path):
    """A user whose repository is yet to be made with `user.create()`."""
    return User(tmp_path / "home")
