"""Libraries that are handed swapped functions take them for NumPy's."""

import dask.array as da
import numpy
import pandas as pd
import pytest
import xarray as xr

import trueno_cy.numpy as np
from tests.support.programs import python

X = numpy.arange(1.0, 7.0)


@pytest.mark.parametrize(
    "source",
    [
        "da.reduction(lazy, np.sum, np.sum, dtype=float)",
        "da.reduction(lazy, np.nanmax, np.max, dtype=float)",
        "da.reductions.cumreduction(np.cumsum, np.add, 0, lazy, 0, float)",
        "da.coarsen(np.mean, lazy, {0: 2})",
        "da.apply_gufunc(np.std, '(i)->()', lazy.rechunk(-1), axis=-1)",
        "lazy.map_blocks(np.exp)",
        "frame.groupby('key').agg([np.sum, np.std])",
        "frame.groupby('key').transform(np.max)",
        "frame.pivot_table(index='key', aggfunc=np.mean)",
        "frame.rolling(2).apply(np.mean, raw=True)",
        "frame.apply(np.sqrt)",
        "frame.value.combine(frame.key, np.maximum)",
        "labelled.reduce(np.std)",
        "labelled.chunk(2).reduce(np.sum)",
        "labelled.rolling(dim_0=2).reduce(np.mean)",
        "xr.apply_ufunc(np.hypot, labelled.chunk(2), 2, dask='parallelized')",
    ],
)
def test_dask_pandas_and_xarray(source):
    names = {"da": da, "xr": xr, "lazy": da.from_array(X, 2), "labelled": xr.DataArray(X)}
    names["frame"] = pd.DataFrame({"key": [1, 1, 1, 2, 2, 2], "value": X})
    got, expected = (eval(source, names | {"np": module}) for module in (np, numpy))
    assert type(got) is type(expected)
    assert list(getattr(got, "columns", ())) == list(getattr(expected, "columns", ()))
    numpy.testing.assert_allclose(numpy.asarray(got), numpy.asarray(expected), rtol=1e-15)


def test_numba_compiles_swapped_functions():
    pytest.importorskip("numba")
    python(
        """
        import sys
        import numpy
        import trueno_cy.numpy as np
        from trueno_cy.numpy import exp
        assert "numba" not in sys.modules
        import numba

        @numba.njit
        def root_mean_square(x):
            return np.sqrt(np.sum(np.square(x)) / len(x)) + exp(0.0) + np.cos(np.zeros(1))[0]

        @numba.vectorize
        def rectify(x):
            return np.maximum(x, 0)

        assert root_mean_square(np.array([1.0, 7.0])) == 7
        assert rectify(np.array([-1.0, 2.0])).tolist() == [0, 2]

        context = numba.core.registry.cpu_target.typing_context
        for name in ("where", "clip", "dot", "nanstd", "cov", "linalg.norm", "linalg.eigh", "abs"):
            ours, theirs = eval(f"np.{name}"), eval(f"numpy.{name}")
            assert context.resolve_value_type(ours) == context.resolve_value_type(theirs), name
        """
    )
