"""Tests of quantized weights and linear layers."""

import pytest

pytest.register_assert_rewrite("tests.ops.quant.oracles")
