"""Work for each driver, on arrays of a side that is given."""

import numpy as np

import trueno_cy as tc


def calls(side):
    x = np.random.default_rng(0).normal(size=(side, 64)).astype(np.float32)
    heads, weights = x.reshape(2, -1, 64), tc.quant.quantize(x, "q4_0")
    fused = tc.fuse(lambda x: (np.exp(x) * x).sum(axis=0) + x)
    return [
        lambda: tc.exp(x),
        lambda: tc.std(x, axis=0),
        lambda: tc.softmax(x),
        lambda: tc.cumsum(x),
        lambda: tc.matmul(x, x.T),
        lambda: tc.cdist(x, x),
        lambda: tc.convolve2d(x, x[:3, :3]),
        lambda: tc.ascontiguousarray(x.T),
        lambda: tc.linalg.eigvalsh(x.reshape(-1, 4, 4)),
        lambda: tc.nn.rms_norm(x),
        lambda: tc.nn.rope(heads, 5),
        lambda: tc.nn.attention(heads, heads, heads),
        lambda: tc.nn.linear(x, weights, activations="int8"),
        lambda: fused(x),
    ]
