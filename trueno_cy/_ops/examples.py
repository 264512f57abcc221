"""An example for each function whose docstring is generated. Each begins with its call.

>>> tc.add([1, 2], 10)
array([11, 12])

>>> tc.subtract([5, 7], 2)
array([3, 5])

>>> tc.multiply([1, 2], 2.5)
array([2.5, 5. ])

>>> tc.divide([1, 6], 4)
array([0.25, 1.5 ])

>>> tc.floor_divide([7, -7], 2)
array([ 3, -4])

>>> tc.remainder([7, -7], 3)
array([1, 2])

>>> tc.negative([1, -2])
array([-1,  2])

>>> tc.abs([1, -2])
array([1, 2])

>>> tc.conjugate([1 + 2j, -3j])
array([ 1.-2.j, -0.+3.j])

>>> tc.sign([-3.0, 0.0, 2.0])
array([-1.,  0.,  1.])

>>> tc.copysign([1.0, 2.0], -5.0)
array([-1., -2.])

>>> tc.square([3, -4])
array([ 9, 16])

>>> tc.sqrt([4.0, 2.25])
array([2. , 1.5])

>>> tc.cbrt([8.0, -27.0])
array([ 2., -3.])

>>> tc.reciprocal([2.0, 0.25])
array([0.5, 4. ])

>>> tc.power([2.0, 3.0], 3)
array([ 8., 27.])

>>> tc.minimum([1.0, 5.0, np.nan], 2.0)
array([ 1.,  2., nan])

>>> tc.maximum([1.0, 5.0, np.nan], 2.0)
array([ 2.,  5., nan])

>>> tc.fmin([1.0, 5.0, np.nan], 2.0)
array([1., 2., 2.])

>>> tc.fmax([1.0, 5.0, np.nan], 2.0)
array([2., 5., 2.])

>>> tc.floor([1.7, -1.7])
array([ 1., -2.])

>>> tc.ceil([1.2, -1.2])
array([ 2., -1.])

>>> tc.rint([0.5, 1.5, 2.6])
array([0., 2., 3.])

>>> tc.trunc([1.7, -1.7])
array([ 1., -1.])

>>> tc.radians([90.0, 180.0]).round(4)
array([1.5708, 3.1416])

>>> tc.degrees([np.pi / 2, np.pi])
array([ 90., 180.])

>>> tc.fma([2.0, 3.0], 10.0, 1.0)
array([21., 31.])

>>> tc.lerp(10.0, 20.0, [0.0, 0.25, 1.0])
array([10. , 12.5, 20. ])

>>> tc.exp([0.0, 1.0]).round(4)
array([1.    , 2.7183])

>>> tc.exp2([3.0, -1.0])
array([8. , 0.5])

>>> tc.expm1([1e-20])
array([1.e-20])

>>> tc.log([1.0, 10.0]).round(4)
array([0.    , 2.3026])

>>> tc.log2([8.0, 0.5])
array([ 3., -1.])

>>> tc.log10([1000.0, 0.1])
array([ 3., -1.])

>>> tc.log1p([1e-20])
array([1.e-20])

>>> tc.logaddexp([0.0, 1000.0], 1000.0).round(4)
array([1000.    , 1000.6931])

>>> tc.sin([0.0, np.pi / 6])
array([0. , 0.5])

>>> tc.cos([0.0, np.pi / 3])
array([1. , 0.5])

>>> tc.tan([0.0, np.pi / 4])
array([0., 1.])

>>> tc.arcsin([0.0, 1.0]).round(4)
array([0.    , 1.5708])

>>> tc.arccos([1.0, -1.0]).round(4)
array([0.    , 3.1416])

>>> tc.arctan([0.0, 1.0]).round(4)
array([0.    , 0.7854])

>>> tc.arctan2([1.0, -1.0], -1.0).round(4)
array([ 2.3562, -2.3562])

>>> tc.hypot([3.0, 5.0], [4.0, 12.0])
array([ 5., 13.])

>>> tc.sinh([0.0, 1.0]).round(4)
array([0.    , 1.1752])

>>> tc.cosh([0.0, 1.0]).round(4)
array([1.    , 1.5431])

>>> tc.tanh([0.0, 1.0]).round(4)
array([0.    , 0.7616])

>>> tc.arcsinh([0.0, 1.0]).round(4)
array([0.    , 0.8814])

>>> tc.arccosh([1.0, 2.0]).round(4)
array([0.   , 1.317])

>>> tc.arctanh([0.0, 0.5]).round(4)
array([0.    , 0.5493])

>>> tc.erf([0.0, 1.0]).round(4)
array([0.    , 0.8427])

>>> tc.erfc([0.0, 1.0]).round(4)
array([1.    , 0.1573])

>>> tc.ndtr([0.0, 1.96]).round(4)
array([0.5  , 0.975])

>>> tc.expit([0.0, 2.0]).round(4)
array([0.5   , 0.8808])

>>> tc.relu([-1.0, 2.0])
array([0., 2.])

>>> tc.selu([-1.0, 2.0]).round(4)
array([-1.1113,  2.1014])

>>> tc.sigmoid([0.0, 2.0]).round(4)
array([0.5   , 0.8808])

>>> tc.swish([-1.0, 2.0]).round(4)
array([-0.2689,  1.7616])

>>> tc.hardswish([-4.0, 1.5, 4.0])
array([-0.   ,  1.125,  4.   ])

>>> tc.mish([-1.0, 2.0]).round(4)
array([-0.3034,  1.944 ])

>>> tc.softplus([0.0, 1000.0]).round(4)
array([6.931e-01, 1.000e+03])

>>> tc.nn.swiglu([0.0, 2.0], 3.0).round(4)
array([0.    , 5.2848])

>>> tc.equal([1, 2, 3], 2)
array([False,  True, False])

>>> tc.not_equal([1, 2, 3], 2)
array([ True, False,  True])

>>> tc.less([1, 2, 3], 2)
array([ True, False, False])

>>> tc.less_equal([1, 2, 3], 2)
array([ True,  True, False])

>>> tc.greater([1, 2, 3], 2)
array([False, False,  True])

>>> tc.greater_equal([1, 2, 3], 2)
array([False,  True,  True])

>>> tc.isnan([1.0, np.inf, np.nan])
array([False, False,  True])

>>> tc.isinf([1.0, np.inf, np.nan])
array([False,  True, False])

>>> tc.isfinite([1.0, np.inf, np.nan])
array([ True, False, False])

>>> tc.logical_and([True, True], [True, False])
array([ True, False])

>>> tc.logical_or([True, False], [False, False])
array([ True, False])

>>> tc.logical_not([True, False])
array([False,  True])

>>> tc.bitwise_and([12, 5], 6)
array([4, 4])

>>> tc.bitwise_or([12, 5], 6)
array([14,  7])

>>> tc.bitwise_xor([12, 5], 6)
array([10,  3])

>>> tc.invert([0, 5])
array([-1, -6])

>>> tc.left_shift([1, 3], 4)
array([16, 48])

>>> tc.right_shift([16, -16], 2)
array([ 4, -4])

>>> tc.integer.div_total(np.int32([-7, 7]), np.int32([2, 0]))
array([-3,  0], dtype=int32)

>>> tc.integer.rem_total(np.int32([-7, 7]), np.int32([2, 0]))
array([-1,  0], dtype=int32)

>>> tc.integer.shl_masked(np.int32([1, 3]), 33)
array([2, 6], dtype=int32)

>>> tc.integer.shr_masked(np.int32([8, -8]), 33)
array([ 4, -4], dtype=int32)

>>> tc.integer.rotate_left(np.uint32([1, 2**31]), 1)
array([2, 1], dtype=uint32)

>>> tc.integer.rotate_right(np.uint32([1, 2]), 1)
array([2147483648,          1], dtype=uint32)

>>> tc.integer.popcount(np.uint32([7, 256]))
array([3, 1], dtype=uint32)

>>> tc.integer.clz(np.uint32([1, 0]))
array([31, 32], dtype=uint32)

>>> tc.integer.ctz(np.uint32([8, 0]))
array([ 3, 32], dtype=uint32)

>>> tc.integer.reverse_bits(np.uint32([1, 2**31]))
array([2147483648,          1], dtype=uint32)

>>> tc.integer.mulhi(np.uint32([2**31]), 6)
array([3], dtype=uint32)

>>> tc.integer.abs_diff(np.int32([3, -3]), 5)
array([2, 8], dtype=uint32)

>>> tc.integer.saturating_add(np.int32([1, 2**31 - 1]), 1)
array([         2, 2147483647], dtype=int32)

>>> tc.integer.saturating_sub(np.uint32([3, 9]), 5)
array([0, 4], dtype=uint32)

>>> tc.sum([[1, 2], [3, 4]], axis=0)
array([4, 6])

>>> tc.nansum([1.0, np.nan, 3.0])
np.float64(4.0)

>>> tc.prod([[1, 2], [3, 4]], axis=1)
array([ 2, 12])

>>> tc.mean([[1, 2], [3, 4]], axis=0)
array([2., 3.])

>>> tc.nanmean([1.0, np.nan, 3.0])
np.float64(2.0)

>>> tc.var([1.0, 2.0, 3.0], ddof=1)
np.float64(1.0)

>>> tc.std([[1, 10], [3, 30]], axis=0)
array([ 1., 10.])

>>> tc.nanvar([1.0, np.nan, 5.0])
np.float64(4.0)

>>> tc.nanstd([1.0, np.nan, 5.0])
np.float64(2.0)

>>> tc.min([[1, 4], [3, 2]], axis=0)
array([1, 2])

>>> tc.max([[1, 4], [3, 2]], axis=0)
array([3, 4])

>>> tc.nanmin([1.0, np.nan, 3.0])
np.float64(1.0)

>>> tc.nanmax([1.0, np.nan, 3.0])
np.float64(3.0)

>>> tc.argmin([[1, 4], [3, 2]], axis=1)
array([0, 1])

>>> tc.argmax([[1, 4], [3, 2]], axis=1)
array([1, 0])

>>> tc.nanargmin([np.nan, 1.0, 3.0])
np.int64(1)

>>> tc.nanargmax([np.nan, 1.0, 3.0])
np.int64(2)

>>> tc.any([[0, 0], [0, 1]], axis=1)
array([False,  True])

>>> tc.all([[1, 1], [0, 1]], axis=1)
array([ True, False])
"""

_BY_NAME = {x.partition("(")[0].rpartition(".")[2]: x for x in (__doc__ or "").split("\n\n")}


def example_of(name: str) -> str:
    return _BY_NAME.get(name, "").rstrip()
