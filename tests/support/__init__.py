"""Oracles, samples and comparisons shared by the tests."""

import pytest

pytest.register_assert_rewrite(
    "tests.support.bits", "tests.support.checks", "tests.support.signals"
)
