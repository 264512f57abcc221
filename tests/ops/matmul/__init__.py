"""Tests of `matmul`, `dot` on matrices, `outer`, `cov` and `corrcoef`."""

import pytest

pytest.register_assert_rewrite("tests.ops.matmul.oracles")
