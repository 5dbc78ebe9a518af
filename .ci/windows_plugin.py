"""Two options of pytest for `.ci/windows`, which runs one pytest in each of several Wines."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--share", nargs=2, type=int, metavar=("N", "OF"), help="run only the Nth of every OF tests")
    parser.addoption("--no-skips", action="store_true", help="a test that skips fails")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    number, shares = config.getoption("share")
    items[:] = items[number::shares]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"It must not skip here: {report.longrepr}"
    return report


def pytest_sessionfinish(session, exitstatus):
    is_first_share = session.config.getoption("share")[0] == 0
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not is_first_share:  # there was only one test
        session.exitstatus = pytest.ExitCode.OK
