from pathlib import Path

import pytest

from support.browser import open_browser
from support.helpers import only


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """The system's scheme is dark, so that a page which ignored it would be noticed."""
    with open_browser(tmp_path_factory.mktemp("downloads"), dark=True) as opened:
        yield opened


@pytest.fixture
def show(browser):
    """Opens a run, a comparison or a file. The test fails on any error, message or request."""

    def open_page(subject, address="", width=1440):
        assert browser.noise == []
        path = subject if isinstance(subject, Path) else only(subject.save("report.html"))
        browser.resize(width)
        browser.visit(path, address)
        return browser

    yield open_page
    assert browser.noise == []
