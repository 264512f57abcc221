import pytest

from trueno_cy._ops.matmul import covariance


@pytest.fixture
def small_covariances(monkeypatch):
    """Give our kernels the covariances that the drop-in leaves to NumPy for their size."""
    monkeypatch.setattr(covariance, "_WORTH_CENTRING", 0)
