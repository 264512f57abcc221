"""The examples of the public docstrings that need a GPU."""

import pytest

from tests.support.docstrings import PUBLIC, failures_of, needs_gpu


@pytest.mark.parametrize("name", list(filter(needs_gpu, PUBLIC)))
def test_the_example_gives_what_it_shows(gpu, name):
    assert failures_of(PUBLIC[name]) == ""
