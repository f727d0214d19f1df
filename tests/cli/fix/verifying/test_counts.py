import pytest

from gandalf_cli.fix.verifying.suite import count_tests, ran_nothing, reports_failure

NO_GO_TESTS = "?   \tshop/cmd\t[no test files]\n"
NO_RUST_TESTS = "test result: ok. 0 passed; 0 failed; 0 ignored\n"


@pytest.mark.parametrize(
    ("output", "nothing"),
    [
        (NO_GO_TESTS, True),
        ("ok  \tshop\t0.002s [no tests to run]", True),
        (NO_GO_TESTS + "ok  \tshop\t0.002s", False),
        (NO_RUST_TESTS, True),
        (NO_RUST_TESTS + "test result: ok. 2 passed; 0 failed; 0 ignored", False),
        ("Tests:       2 skipped, 2 total", True),
        ("Tests:       2 skipped, 1 passed, 3 total", False),
        ("      Tests  2 skipped (2)", True),
        ("Ran 2 tests in 0.001s\n\nOK (skipped=2)", True),
        ("Ran 2 tests in 0.001s\n\nOK (skipped=1)", False),
        ("", False),
    ],
)
def test_a_runner_that_ran_nothing_is_recognised(output, nothing):
    assert ran_nothing(output) is nothing


@pytest.mark.parametrize(
    ("failing", "mended", "skipped"),
    [
        ("E  500 failed\n1 failed, 1 passed in 0.1s", "2 passed in 0.1s", "1 passed, 1 skipped in 0.1s"),
        ("Ran 2 tests in 0s\n\nFAILED (failures=1)", "Ran 2 tests in 0s\n\nOK", "Ran 2 tests in 0s\n\nOK (skipped=1)"),
        ("Tests: 1 failed, 1 passed, 2 total", "Tests: 2 passed, 2 total", "Tests: 1 skipped, 1 passed, 2 total"),
        ("# pass 1\n# fail 1", "# pass 2\n# fail 0", "# pass 1\n# fail 0\n# skipped 1"),
    ],
)
def test_skipping_the_test_that_failed_counts_as_running_fewer(failing, mended, skipped):
    assert count_tests(failing) == count_tests(mended) > count_tests(skipped)
    assert [reports_failure(each) for each in (failing, mended, skipped)] == [True, False, False]


@pytest.mark.parametrize(
    "output", ["3 failed logins in 5 minutes", "1 passed, 1 xfailed in 0.1s", "2 errors in 1 file"]
)
def test_a_log_line_or_an_expected_failure_is_no_failure(output):
    assert not reports_failure(output)
