"""The norms and attention of a transformer, for a prompt and for one more token."""

from collections.abc import Iterator

from benchmarks.cases import OURS, Case, Group, Operand

NORM_SHAPES = ((256, 576), (1024, 1024), (1024, 4096), (2048, 4096))
HEAD_DIM = 64
ATTENTION_TOLERANCE = 83  # 1e-5, in eps


def _norms(rows: int, width: int) -> Iterator[Case]:
    x, vector = Operand((rows, width), "float32"), Operand(width, "float32", 0.5, 1.5)
    yield Case(
        f"rms_norm {rows}x{width}",
        {"x": x, "w": vector},
        {
            OURS: "tc.nn.rms_norm(x, w)",
            "numpy": "x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-5) * w",
            "torch": f"F.rms_norm(x, [{width}], w, 1e-5)",
            "onnxruntime": "result = SimplifiedLayerNormalization<epsilon = 1e-5>(x, w)",
        },
        tolerance=32,
    )
    yield Case(
        f"layer_norm {rows}x{width}",
        {"x": x, "w": vector, "b": vector},
        {
            OURS: "tc.nn.layer_norm(x, w, b)",
            "numpy": "(x - x.mean(-1)[:, None]) / np.sqrt(x.var(-1)[:, None] + 1e-5) * w + b",
            "torch": f"F.layer_norm(x, [{width}], w, b)",
            "onnxruntime": "result = LayerNormalization(x, w, b)",
        },
        tolerance=32,
        magnitude="w",
    )


def _reshape(result: str, source: str, *shape: int) -> str:
    constant = f"{result}_shape = Constant<value_ints = {list(shape)}>()"
    return f"{constant} {result} = Reshape({source}, {result}_shape) "


def _onnx_attention(heads: int, key_heads: int, queries: int) -> tuple[str, ...]:
    """The fused operators want each position's heads side by side, which takes a transposition."""

    def packed(name: str) -> str:
        moved = f"{name}_moved = Transpose<perm = [0, 2, 1, 3]>({name}) "
        return moved + _reshape(f"{name}_packed", f"{name}_moved", 1, queries, -1)

    if queries == 1:
        # The queries of a group stand for a sequence, so that its keys are read once.
        group = heads // key_heads
        start = _reshape("rows", "q", 1, key_heads, group, HEAD_DIM)
        unfused = (
            f"s = com.microsoft.FusedMatMul<alpha = {HEAD_DIM**-0.5}, transB = 1>(rows, k) "
            "p = Softmax(s) y = MatMul(p, v) "
        )
        fused = (
            "moved = Transpose<perm = [0, 2, 1, 3]>(rows) "
            + _reshape("packed", "moved", 1, group, -1)
            + f"joined = com.microsoft.MultiHeadAttention<num_heads = {key_heads}>(packed, k, v) "
            + _reshape("split", "joined", 1, group, key_heads, HEAD_DIM)
            + "y = Transpose<perm = [0, 2, 1, 3]>(split) "
        )
        end = _reshape("result", "y", 1, heads, 1, HEAD_DIM)
        return start + unfused + end, start + fused + end
    start = packed("q") + packed("k") + packed("v")
    end = _reshape("split", "y", 1, queries, heads, HEAD_DIM)
    end += "result = Transpose<perm = [0, 2, 1, 3]>(split)"
    grouped = (
        f"last = Constant<value = int32[1] {{{queries - 1}}}>() "
        f"length = Constant<value = int32 {{{queries}}}>() "
        f"y, kept_k, kept_v = com.microsoft.GroupQueryAttention<num_heads = {heads}, "
        f'kv_num_heads = {key_heads}>(q_packed, k_packed, v_packed, "", "", last, length) '
    )
    ungrouped = (
        f"y = com.microsoft.MultiHeadAttention<num_heads = {heads}, unidirectional = 1>"
        "(q_packed, k_packed, v_packed) "
    )
    return tuple(start + body + end for body in (grouped, ungrouped)[: 1 + (heads == key_heads)])


def _attention(heads: int, key_heads: int, queries: int, keys: int) -> Case:
    q = Operand((1, heads, queries, HEAD_DIM), "float32", -2, 2)
    cache = Operand((1, key_heads, keys, HEAD_DIM), "float32", -2, 2)
    causal, group = queries > 1, heads // key_heads
    scores = f"q.reshape({key_heads}, {group}, {queries}, -1) @ k[0, :, None].swapaxes(2, 3)"
    hidden = f"np.triu(np.full(({queries}, {keys}), -np.inf, q.dtype), {keys - queries + 1})"
    weights = f"special.softmax({scores} * {HEAD_DIM**-0.5} + {hidden}, -1)"
    torch = [f"F.scaled_dot_product_attention(q, k, v, is_causal={causal}, enable_gqa=True)"]
    if not causal:
        rows = f"q.view(1, {key_heads}, {group}, -1)"
        torch.append(f"F.scaled_dot_product_attention({rows}, k, v)")
        torch.append(f"({rows} * {HEAD_DIM**-0.5} @ k.mT).softmax(-1) @ v")
    work = f"causal at {queries}" if causal else f"one query over {keys} keys"
    return Case(
        f"attention {work}, heads {heads}/{key_heads}",
        {"q": q, "k": cache, "v": cache},
        {
            OURS: "tc.nn.attention(q, k, v, causal=True)",
            "numpy": f"({weights} @ v[0, :, None]).reshape(q.shape)",
            "torch": tuple(torch),
            "onnxruntime": _onnx_attention(heads, key_heads, queries),
        },
        ATTENTION_TOLERANCE,
        magnitude="1.0",
        multiply_adds=heads * queries * (keys + 1) * HEAD_DIM if causal else 0,
    )


CASES = (
    *(case for shape in NORM_SHAPES for case in _norms(*shape)),
    *(
        _attention(*heads, *lengths)
        for lengths in ((1024, 1024), (1, 4096))
        for heads in ((8, 8), (9, 3))
    ),
)
GROUP = Group("nn", ("torch", "onnxruntime"), CASES, goal=2.2, floor=1.5)
