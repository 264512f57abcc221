"""How a product is summed, which decides its bits, and how it is cut up, which does not."""

from libc.stdlib cimport llabs

from trueno_cy._array.patches cimport round_up
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, workers_for

from .matrices cimport (
    LONGEST_SIDE, REALS, Form, View, has_adjacent_columns, has_adjacent_rows, is_in_row_order, tc_matmul, transposed,
)
from .parts cimport DOTS, NEITHER, PASSES, RUN, STREAMS_A, STREAMS_B, STRIPS, TILES, Plan, Streams

cdef enum:  # of the order of sums; see docs/reference/order_of_sums.rst
    SECTION = 4096
    SHORT_SECTION = 1024
    FEW_OUTPUTS = 4096
    FEW_LINES = 4
    TERMS_PER_LINE = 16


cdef Order order_of(View a, View b) noexcept nogil:
    cdef Py_ssize_t few = min(a.rows, b.rows)
    cdef bint along_terms = is_in_row_order(a) if a.rows >= b.rows else not is_in_row_order(transposed(b))
    if few <= FEW_LINES and a.columns >= TERMS_PER_LINE * few and along_terms:
        return Order(True, SECTION)
    return Order(False, SHORT_SECTION if <double>a.rows * b.rows <= FEW_OUTPUTS else SECTION)


cdef Order order_for(const Plan* plan, View a, View b) noexcept nogil:
    """The factors of a complex product cannot be exchanged, so a counts as the larger."""
    if plan.b.parts != REALS:
        a.row_stride, a.column_stride, a.rows = a.row_stride * (a.rows > 1), 2 * a.column_stride, max(a.rows, b.rows)
    return order_of(a, b)


cdef void plan_product(Product* p, double slowness, bint is_integer) noexcept:
    cdef Order order = order_for(&p.plan, p.a, p.b)
    cdef bint is_real = p.plan.b.parts == REALS
    p.section = order.section
    if is_real and order.in_lanes and p.a.rows < p.b.rows:
        exchange_factors(p)
    join_stack_to_rows(p)
    if is_real and not order.in_lanes and cycles_of(p, p.b, p.a, transposed(p.c)) < cycles_of(p, p.a, p.b, p.c):
        exchange_factors(p)
    choose_method(p, order.in_lanes)
    p.cost_ns = slowness * cost_of(p, is_integer)
    p.workers = workers_for(2, p.cost_ns) if p.cost_ns >= WORTH_THREADS else 1
    if not p.is_small_stack:
        cut_columns(p)
        cut_rows(p)
        p.plan.streams = streaming_factor(p)


cdef inline void exchange_factors(Product* p) noexcept nogil:
    """Compute the transposed product, which has the same bits."""
    cdef int axis
    p.a, p.b, p.c, p.plan.a, p.plan.b = p.b, p.a, transposed(p.c), p.plan.b, p.plan.a
    for axis in range(p.stack.ndim):
        p.stack.strides[axis][0], p.stack.strides[axis][1] = p.stack.strides[axis][1], p.stack.strides[axis][0]


cdef inline void join_stack_to_rows(Product* p) noexcept nogil:
    """Matrices that share one b, and follow each other as their rows do, are one tall matrix."""
    cdef Stack* stack = &p.stack
    cdef Py_ssize_t rows = p.a.rows
    cdef int axis, i
    if stack.ndim == 0 or stack.strides[0][1] != 0:
        return
    if rows == 1:
        p.a.row_stride, p.c.row_stride = stack.strides[0][0], stack.strides[0][2]
    elif stack.strides[0][0] != rows * p.a.row_stride or stack.strides[0][2] != rows * p.c.row_stride:
        return
    p.a.rows = p.c.rows = rows * stack.shape[0]
    stack.ndim, stack.count = stack.ndim - 1, stack.count // stack.shape[0]
    for axis in range(stack.ndim):
        stack.shape[axis] = stack.shape[axis + 1]
        for i in range(3):
            stack.strides[axis][i] = stack.strides[axis + 1][i]


cdef inline bint strides_far(View a) noexcept nogil:
    """Whether a run of terms would overfill a few sets of the first-level cache."""
    return llabs(a.column_stride) >= 1024 and a.columns > 16


cdef inline double cycles_of(const Product* p, View a, View b, View c) noexcept nogil:
    """Estimate the time of one matrix with the vectors along the rows of this c."""
    cdef int size = p.plan.tools.size, lanes = p.plan.tools.kernels.lanes
    cdef double rows = a.rows, columns = b.rows, vectors = ((b.rows + lanes - 1) & -lanes) / <double>lanes
    cdef double per_term = max(rows * vectors, 8) / 2
    per_term += columns * size * (0.15 if not has_adjacent_rows(b, size) else 0.03 if a.rows > FEW_ROWS else 0)
    if strides_far(a):
        per_term += rows * size * 0.15 * max(columns / 256, 1)
    return per_term * a.columns + (0 if has_adjacent_columns(c, size) else 100 + rows * columns * size * 0.2)


cdef inline double cost_of(const Product* p, bint is_integer) noexcept nogil:
    """Estimate the nanoseconds on one AVX2 core."""
    cdef int size = p.plan.tools.size
    cdef double rows = p.a.rows, columns = p.b.rows, terms = p.a.columns
    cdef double computed = rows * terms * (columns * size if p.plan.method == DOTS else max(columns * size, 32))
    cdef double per_byte = 0.005 * (size // 2 if is_integer else 1) * (0.6 if p.plan.symmetric else 1)
    return p.stack.count * (3 + computed * per_byte + ((rows + columns) * terms + rows * columns) * size * 0.02)


cdef inline void choose_method(Product* p, bint in_lanes) noexcept nogil:
    cdef Plan* plan = &p.plan
    cdef int size = plan.tools.size
    cdef Py_ssize_t rows = p.a.rows, columns = p.b.rows, terms = p.a.columns
    cdef bint b_in_place = plan.b.native and plan.b.parts == REALS and has_adjacent_rows(p.b, size)
    cdef bint b_spreads = llabs(p.b.column_stride) > 128 and llabs(p.b.column_stride) * min(terms, RUN) > FIRST_LEVEL
    cdef bint b_is_wide = b_spreads and columns * size >= 512
    cdef Py_ssize_t width = plan.tools.kernels.vectors * plan.tools.kernels.lanes
    plan.stages_a = not plan.a.native
    plan.stages_b = not (b_in_place or plan.b.native and (plan.b.parts != REALS or has_adjacent_columns(p.b, size)))
    plan.transposes_a = in_lanes or strides_far(p.a)
    p.buffers_c = not (plan.c.native and (in_lanes or has_adjacent_columns(p.c, size)))
    p.is_small_stack = (p.stack.ndim > 0 and not in_lanes and plan.a.native and plan.b.native and not p.buffers_c
                        and terms <= RUN and max(rows, columns) <= SMALL_MATRIX // size // terms)
    if in_lanes:
        plan.method = DOTS
    elif b_in_place and not p.is_small_stack and terms > 8 and (rows == 1 and columns > width or rows <= FEW_ROWS and b_is_wide):
        plan.method = PASSES
    else:
        plan.method = TILES
    plan.packs_b = plan.method == TILES and b_spreads and rows > FEW_ROWS and not p.is_small_stack
    if plan.method == PASSES:
        choose_passes(plan, rows, p.b.column_stride)
    plan.symmetric = (plan.method == TILES and p.a.data == p.b.data and are_alike(p) and terms >= 32
                      and p.stack.ndim == 0 and not p.buffers_c)


cdef inline void choose_passes(Plan* plan, Py_ssize_t rows, Py_ssize_t stride) noexcept nogil:
    """Longer passes load and store the chains less often, but more rows of b must stay in the cache."""
    cdef bint crowded = stride % 1024 == 0  # those rows fall into the same few sets
    plan.pass_terms = 8 if rows <= (8 if crowded else 4) else 32
    plan.packs_b = crowded and plan.pass_terms > 8


cdef inline Streams streaming_factor(const Product* p) noexcept nogil:
    if p.plan.method != TILES or p.item_columns < p.b.rows:
        return NEITHER
    if p.a.columns > p.plan.slab and 0 < p.b.column_stride <= min(2 * p.b.rows * p.plan.b.size, 1024):
        return STREAMS_B
    if p.a.columns <= RUN and p.a.rows > 4 * p.plan.chunk and 0 < p.a.row_stride <= 2 * p.a.columns * p.plan.a.size:
        return STREAMS_A if p.b.rows <= 128 and has_adjacent_columns(p.a, p.plan.a.size) else NEITHER
    return NEITHER


cdef inline bint are_alike(const Product* p) noexcept nogil:
    cdef const Form* a = &p.plan.a
    cdef const Form* b = &p.plan.b
    return (p.a.rows == p.b.rows and p.a.row_stride == p.b.row_stride and p.a.column_stride == p.b.column_stride
            and a.parts == b.parts and a.swapped == b.swapped and a.convert == b.convert and a.centring == b.centring)


cdef inline bint shares_evenly(const Product* p, Py_ssize_t blocks) noexcept nogil:
    """Whether the matrices and sections, each in so many blocks, keep all threads equally busy."""
    cdef Py_ssize_t sections = ceil_div(p.a.columns, p.section)
    cdef double copies = <double>p.stack.count * blocks
    if copies * sections >= 8 * p.workers:
        return True
    return <int>(copies * (sections if p.a.columns % p.section == 0 else 1)) % p.workers == 0


cdef inline bint repacking_counts(const Product* p) noexcept nogil:
    """Whether it costs more for each thread to pack all of b than for threads to write to the same rows of c."""
    cdef bint packs = p.plan.packs_b or p.plan.b.parts != REALS or not has_adjacent_rows(p.b, p.plan.tools.size)
    return packs and p.a.rows <= 2 * FEW_ROWS * p.workers and p.a.columns >= 64


cdef inline void cut_columns(Product* p) noexcept nogil:
    cdef const tc_matmul* kernels = p.plan.tools.kernels
    cdef int size = p.plan.tools.size
    cdef Py_ssize_t rows = p.a.rows, columns = p.b.rows, width = kernels.vectors * kernels.lanes
    cdef Py_ssize_t run = min(p.a.columns, RUN), most = LONGEST_SIDE, blocks
    cdef int widening = 4 if size == 8 else 2 if strides_far(p.a) else 1
    p.item_columns, p.plan.slab = columns, RUN
    if p.plan.method == DOTS:
        p.plan.slab = SECTION
        return
    if p.plan.method == PASSES:
        most = min(most, max(CHAIN_BYTES // (size * rows), 4 * width))
    elif columns > 128:
        # The wider the block, the less often a is read or transposed; the next cache keeps up with b.
        most = min(most, min(kernels.cache_bytes * widening, BUFFERED_BYTES) // (run * size))
        # With two blocks, two threads would each write half of every row.
        if most < columns <= min(most + most // 2, LONGEST_SIDE) and widening == 1:
            most = round_up(columns, width)
    blocks = ceil_div(columns, most & -width)
    if not shares_evenly(p, 1) and not p.plan.symmetric:
        if blocks > 1 or rows <= 2 * columns and (rows <= FEW_ROWS or repacking_counts(p)):
            blocks = max(min(round_up(blocks, p.workers), columns // (4 * width)), blocks)
    if blocks > 1:
        p.item_columns = round_up(ceil_div(columns, blocks), width)
    # A narrow b is made ready for many runs at once, so that the rows of a tall a are read in order.
    if p.a.columns > RUN and p.plan.method == TILES and rows > 2 * p.item_columns:
        p.plan.slab = max(min(kernels.cache_bytes // (round_up(p.item_columns, width) * size), p.section) & -RUN, RUN)


cdef bint copies_a(const Product* p) noexcept nogil:
    return p.plan.stages_a or p.plan.transposes_a and not has_adjacent_columns(p.a, p.plan.tools.size)


cdef inline Py_ssize_t height_of_tiles(const Product* p) noexcept nogil:
    cdef const tc_matmul* kernels = p.plan.tools.kernels
    if p.plan.method == DOTS:
        return 4 if p.b.rows == 1 else 6
    return kernels.most_rows[0 if p.item_columns <= kernels.lanes else kernels.vectors - 1]


cdef inline void cut_rows(Product* p) noexcept:
    cdef Plan* plan = &p.plan
    cdef Py_ssize_t rows = p.a.rows, terms = min(p.a.columns, p.section), slab = min(terms, plan.slab)
    cdef Py_ssize_t row_bytes = plan.tools.size * (slab if plan.method == DOTS else min(slab, RUN))
    cdef bint is_narrow = p.item_columns <= 3 * plan.tools.kernels.vectors * plan.tools.kernels.lanes
    cdef Py_ssize_t chunk_bytes = FIRST_LEVEL if is_narrow and not copies_a(p) else STAGED_BYTES
    plan.chunk, p.item_rows, p.in_rounds = rows, rows, False
    if rows > STRIPS and (rows > chunk_bytes >> 2 or rows * row_bytes > chunk_bytes):
        plan.chunk = max(min(chunk_bytes // row_bytes, LONGEST_SIDE) // STRIPS, 1) * STRIPS
    plan.chunk = min(plan.chunk, LONGEST_SIDE // STRIPS * STRIPS)
    if plan.method == DOTS and not copies_a(p) and p.b.rows != 3:  # a third column would be another pass over a
        plan.chunk = min(rows, LONGEST_SIDE)
    if p.buffers_c:
        p.item_rows = min(rows, max(min(BUFFERED_BYTES // (p.item_columns * plan.tools.size), LONGEST_SIDE) // STRIPS, 1) * STRIPS)
    if plan.method == PASSES or p.workers == 1 and p.cost_ns < LONGEST_ITEM:
        return

    cdef double others = <double>p.stack.count * ceil_div(p.a.columns, p.section) * ceil_div(p.b.rows, p.item_columns)
    cdef double item_ns = p.cost_ns / others
    cdef int sharers = 1 if shares_evenly(p, ceil_div(p.b.rows, p.item_columns)) else p.workers
    cdef Py_ssize_t wanted
    p.in_rounds = (terms > slab and not p.buffers_c and rows >= 8 * STRIPS
                   and p.cost_ns / p.stack.count * slab / p.a.columns >= WORTH_A_ROUND * p.workers)
    if terms == slab or p.in_rounds:  # b stays ready from one item to the next
        wanted = items_per_task(rows, item_ns * slab / terms, sharers)
        wanted = max(wanted, min(plan.chunk, ceil_div(rows, 2 * sharers)) if copies_a(p) else 1)
    else:
        if plan.symmetric and sharers > 1:  # the upper rows of a triangle are more work
            sharers *= 2
        wanted = ceil_div(rows, sharers if others < 4 * p.workers else 1)
        wanted = <Py_ssize_t>min(wanted, 1 + rows * (LONGEST_ITEM / item_ns))
    if not (plan.symmetric and sharers == 1 and rows <= plan.chunk):
        wanted = ceil_div(rows, round_up(ceil_div(rows, wanted), sharers))
        p.item_rows = min(p.item_rows, round_up(wanted, height_of_tiles(p)))
