import pytest

from tests.support import reports


@pytest.fixture
def make_finding():
    return reports.make_finding


@pytest.fixture
def make_report():
    return reports.make_report
