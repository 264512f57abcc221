"""Tests of the reductions, and of the functions that rescale along an axis."""

import pytest

pytest.register_assert_rewrite("tests.ops.reduce.conventions")
