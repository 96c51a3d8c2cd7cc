import pytest


@pytest.fixture
def user(user):
    """The judge starts pytest several times for each case, and needs none of the plugins installed here."""
    user.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return user
