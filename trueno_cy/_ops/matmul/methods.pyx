"""One thread's part of a matrix product, by each method: it makes the factors ready and sums them."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport tc_patch
from trueno_cy._runtime.threads cimport tc_enter_default_mode, tc_restore_mode

from .matrices cimport (
    SQUARES, TC_ADD, TC_RESUME, TC_ROW_TERMS, TC_RUNS_ABREAST, TC_STORE, Tools, compact, complex_block, has_adjacent_columns,
    has_adjacent_rows, packed_view, some_columns, some_rows, stage, tc_complex_block, tc_dots, tc_matmul, tc_tiles, transposed,
)
from .parts cimport PASSES, RUN, STREAMS_A, TILES, Panels
from .sweeps cimport aim, narrow_to, next_height, sweep, sweep_down

cdef extern from *:
    """
    typedef struct { _Alignas(64) char bytes[16 * 1024]; } tc_buffer;
    """
    ctypedef struct Buffer "tc_buffer":
        char* bytes

cdef enum:
    TINY = 1 << 19  # multiply-adds times their size: a few microseconds
    LONGEST_GATHER = 100  # elements of a small matrix; more repay a transposition
    STACK_BYTES = 8192  # of a few small matrices, which stay in the first-level cache


cdef bint multiply_tiny(Plan* plan, const View* a, const View* b, const View* c, bint in_lanes) noexcept nogil:
    """Multiply at once, or return False, if planning would be a large part of the time."""
    cdef int size = plan.tools.size
    cdef Py_ssize_t width = plan.tools.kernels.vectors * plan.tools.kernels.lanes
    cdef Py_ssize_t columns = b.rows if in_lanes else (b.rows + width - 1) & -width
    cdef Buffer packed
    cdef tc_tiles t
    cdef Panels panels
    if max(a.rows, b.rows, a.columns) > RUN or tiles.wanted or not (plan.a.native and plan.b.native and plan.c.native):
        return False
    if columns * a.columns * size > <Py_ssize_t>sizeof(Buffer) or a.rows * columns * a.columns * size > TINY:
        return False
    if in_lanes:
        if a.column_stride != size or plan.b.parts != SQUARES and (a.rows < b.rows or b.column_stride != size):
            return False
    elif not (has_adjacent_columns(c[0], size) and (has_adjacent_rows(b[0], size) or b.column_stride == size)):
        return False
    cdef uint64_t mode = tc_enter_default_mode()
    if in_lanes:
        take_dots(plan, a[0], rows_of(plan, b[0], packed.bytes), c[0])
    else:
        plan.packs_b = False
        panels = panels_of(plan, b[0], packed.bytes)
        aim(&t, a[0], panels, c[0], TC_STORE)
        sweep_down(plan, &t, a[0], panels, c[0], -c.rows)
    tc_restore_mode(mode)
    return True


cdef void multiply_block(const Plan* plan, Bench* bench, const Block* block) noexcept nogil:
    """Sum the block's terms, which are at most a section, into its c."""
    cdef Block slab = block[0]
    cdef Py_ssize_t first = 0
    cdef int64_t began
    if multiply_abreast(plan, block):
        return
    while first < block.a.columns:
        began = tiles.begin()
        slab.a, slab.b = some_columns(block.a, first, plan.slab), some_columns(block.b, first, plan.slab)
        if plan.method == TILES:
            multiply_by_tiles(plan, bench, &slab)
        elif plan.method == PASSES:
            multiply_in_passes(plan, bench, &slab)
        else:
            multiply_by_dots(plan, bench, &slab)
        tiles.end(tiles.MIDI, began, slab.c.rows * slab.c.columns, flops_of(&slab))
        first, slab.adds = first + plan.slab, True


cdef inline bint multiply_abreast(const Plan* plan, const Block* block) noexcept nogil:
    """Take the runs of a section side by side, or return False, unless its sums are a single vector."""
    if not (block.a.columns == TC_RUNS_ABREAST * RUN and block.c.rows == 1 and block.c.columns <= plan.tools.kernels.lanes
            and plan.method == TILES and plan.a.native and plan.b.native and not block.adds and reads_within(plan, block.b)):
        return False
    cdef int64_t began = tiles.begin()
    cdef tc_tiles t
    aim(&t, some_columns(block.a, 0, RUN), Panels(NULL, block.b.column_stride, 0), block.c, TC_STORE)
    t.a, t.b, t.c, t.last_lanes = block.a.data, block.b.data, block.c.data, block.c.columns
    plan.tools.kernels.runs_abreast(&t)
    report_micro(plan, began, block, 1)
    tiles.end(tiles.MIDI, began, block.c.columns, flops_of(block))
    return True


cdef inline int64_t flops_of(const Block* block) noexcept nogil:
    return 2 * block.c.rows * block.c.columns * block.a.columns


cdef inline void report_micro(const Plan* plan, int64_t began, const Block* block, Py_ssize_t matrices) noexcept nogil:
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef Py_ssize_t count
    if began:
        count = (block.c.rows - 1) // kernels.most_rows[kernels.vectors - 1] + 1
        count *= (block.c.columns - 1) // (kernels.vectors * kernels.lanes) + 1
        tiles.end_many(tiles.MICRO, began, matrices * count, matrices * block.c.rows * block.c.columns,
                       matrices * flops_of(block))


cdef inline bint holds(Bench* bench, const Block* block) noexcept nogil:
    """Whether this b is the one that was made ready last. If not, it is about to be."""
    cdef bint same = (bench.source.data == block.b.data and bench.source_column == block.first_column
                      and bench.source.rows == block.b.rows and bench.source.columns == block.b.columns)
    bench.source, bench.source_column = block.b, block.first_column
    return same


cdef inline bint reads_within(const Plan* plan, View b) noexcept nogil:
    """Whether the tiles can read b where it is, each term to the end of a vector."""
    cdef Py_ssize_t lanes = plan.tools.kernels.lanes
    cdef Py_ssize_t reach = max((b.columns - 1) * b.column_stride, 0) + ((b.rows + lanes - 1) & -lanes) * plan.tools.size
    return plan.b.parts != SQUARES and has_adjacent_rows(b, plan.tools.size) and b.data + reach <= b.end


cdef Panels panels_of(const Plan* plan, View b, char* buffer) noexcept nogil:
    cdef const Tools* tools = &plan.tools
    cdef Py_ssize_t width = tools.kernels.vectors * tools.kernels.lanes, first = 0
    cdef Py_ssize_t pitch = width * tools.size
    cdef Panels panels = Panels(buffer, pitch, b.columns * pitch)
    cdef tc_complex_block numbers
    if plan.b.parts == SQUARES:
        if b.rows % tools.kernels.lanes:
            memset(buffer + b.rows // width * panels.step, 0, panels.step)
        numbers = complex_block(b)
        tools.kernels.expand_to_panels(buffer, pitch, panels.step, &numbers)
        return panels
    if not plan.packs_b and reads_within(plan, b):
        return Panels(b.data, b.column_stride, pitch)
    if has_adjacent_rows(b, tools.size):
        tools.kernels.pack(buffer, panels.step, b.data, b.column_stride, b.columns, b.rows)
        return panels
    while first < b.rows:
        if b.rows - first < width:
            memset(buffer, 0, panels.step)
        tools.copiers.transpose(buffer, pitch, b.data + first * b.row_stride, b.row_stride, min(width, b.rows - first),
                               b.columns, tools.size)
        first, buffer = first + width, buffer + panels.step
    return panels


cdef inline View rows_of(const Plan* plan, View b, char* buffer) noexcept nogil:
    """Return b with adjacent terms."""
    if plan.b.parts != SQUARES:
        return b if has_adjacent_columns(b, plan.tools.size) else compact(&plan.tools, b, buffer)
    cdef tc_complex_block numbers = complex_block(b)
    plan.tools.kernels.expand_to_rows(buffer, &numbers)
    return packed_view(buffer, b.rows, b.columns, plan.tools.size)


cdef inline View ready_a(const Plan* plan, Bench* bench, View a, Py_ssize_t first_row) noexcept nogil:
    if plan.stages_a:
        a = stage(&plan.tools, a, &plan.a, first_row, bench.staged_a)
    if plan.transposes_a and not has_adjacent_columns(a, plan.tools.size):
        a = compact(&plan.tools, a, bench.compact_a)
    return a


cdef inline View native_b(const Plan* plan, Bench* bench, const Block* block) noexcept nogil:
    if not plan.stages_b:
        return block.b
    return stage(&plan.tools, block.b, &plan.b, block.first_column, bench.staged_b)


cdef inline void expect_next(const Plan* plan, Bench* bench, const Block* block, Py_ssize_t row, Py_ssize_t rows) noexcept nogil:
    """Note the part of the streaming factor that is to be fetched while these rows are multiplied."""
    if plan.streams == STREAMS_A:
        bench.soon, bench.soon_bytes = block.a.data + (row + rows) * block.a.row_stride, rows * block.a.row_stride
    else:
        bench.soon_bytes = block.b.columns * block.b.column_stride
        bench.soon = block.b.data + bench.soon_bytes + bench.soon_bytes * row // block.c.rows
        bench.soon_bytes = bench.soon_bytes * rows // block.c.rows


cdef void multiply_by_tiles(const Plan* plan, Bench* bench, const Block* block) noexcept nogil:
    if not holds(bench, block):
        bench.native = native_b(plan, bench, block)
        bench.panels = panels_of(plan, bench.native, bench.packed_b)
    cdef int64_t began = tiles.begin()
    cdef Py_ssize_t row = 0, term, diagonal
    cdef Panels panels
    cdef View a, c
    while row < block.c.rows:
        c, panels, term = some_rows(block.c, row, plan.chunk), bench.panels, 0
        diagonal = block.first_row + row - block.first_column if plan.symmetric else -c.rows
        while term < block.a.columns and diagonal < c.columns:
            if plan.stages_a and 0 <= diagonal <= c.columns - c.rows and not plan.transposes_a:
                a = some_columns(some_rows(bench.native, diagonal, c.rows), term, RUN)
            else:
                a = ready_a(plan, bench, some_columns(some_rows(block.a, row, c.rows), term, RUN), block.first_row + row)
            if plan.streams:
                expect_next(plan, bench, block, row, c.rows)
            sweep(plan, bench, a, panels, c, TC_ADD if block.adds or term else TC_STORE, diagonal)
            term += RUN
            panels.data += RUN * panels.term_stride
        row += plan.chunk
    report_micro(plan, began, block, 1)


cdef void multiply_in_passes(const Plan* plan, Bench* bench, const Block* block) noexcept nogil:
    """Take one run. Its chains wait in memory between passes, so that b is read in its own order."""
    cdef const Tools* tools = &plan.tools
    cdef int64_t began = tiles.begin()
    cdef Py_ssize_t lanes = tools.kernels.lanes, term = 0, row
    cdef View a = ready_a(plan, bench, block.a, block.first_row)
    cdef View chains = packed_view(bench.chains, block.c.rows, (block.c.columns + lanes - 1) & -lanes, tools.size)
    cdef Panels panels
    cdef tc_tiles t
    chains.row_stride += 64  # or the rows would share their cache sets
    if a.rows <= 2:
        # The last terms are left to the tiles if their last vector would pass the end of the array.
        term = (a.columns if reads_within(plan, block.b) else a.columns - lanes) & -TC_ROW_TERMS
        term = term if term > 0 and reads_within(plan, some_columns(block.b, 0, term)) else 0
        aim(&t, some_columns(a, 0, term), Panels(NULL, block.b.column_stride, 0), chains, TC_STORE)
        t.a, t.b, t.c, t.count = a.data, block.b.data, chains.data, chains.columns // lanes
        (tools.kernels.lone_row if a.rows == 1 else tools.kernels.two_rows)(&t)
    while term < a.columns:
        panels = panels_of(plan, some_columns(block.b, term, plan.pass_terms), bench.packed_b)
        sweep(plan, bench, some_columns(a, term, plan.pass_terms), panels, chains, TC_RESUME if term else TC_STORE,
              -chains.rows)
        term += plan.pass_terms
    for row in range(chains.rows):
        if block.adds:
            tools.kernels.add(block.c.data + row * block.c.row_stride, chains.data + row * chains.row_stride,
                              block.c.columns)
        else:
            memcpy(block.c.data + row * block.c.row_stride, chains.data + row * chains.row_stride,
                   block.c.columns * tools.size)
    report_micro(plan, began, block, 1)


cdef void multiply_by_dots(const Plan* plan, Bench* bench, const Block* block) noexcept nogil:
    if not holds(bench, block):
        bench.native = rows_of(plan, native_b(plan, bench, block), bench.packed_b)
    cdef int64_t began = tiles.begin()
    cdef Py_ssize_t row = 0
    while row < block.c.rows:
        take_dots(plan, ready_a(plan, bench, some_rows(block.a, row, plan.chunk), block.first_row + row), bench.native,
                  some_rows(block.c, row, plan.chunk))
        row += plan.chunk
    report_micro(plan, began, block, 1)


cdef inline void take_dots(const Plan* plan, View a, View b, View c) noexcept nogil:
    cdef tc_dots dots = tc_dots(a.data, b.data, c.data, a.row_stride, c.row_stride, a.rows, a.columns, a.end,
                                b.row_stride, c.column_stride, c.columns)
    plan.tools.kernels.dots(&dots)


cdef void multiply_stack(const Plan* plan, Bench* bench, const Block* first, Py_ssize_t count,
                         const Py_ssize_t* steps) noexcept nogil:
    """Multiply small native matrices that are `steps` apart. A kernel takes one tile of many of them."""
    cdef const Tools* tools = &plan.tools
    cdef const tc_matmul* kernels = tools.kernels
    cdef int64_t began = tiles.begin()
    cdef View a = first.a, b = first.b, c = first.c, last
    cdef Py_ssize_t elements = b.rows * b.columns, width = kernels.vectors * kernels.lanes
    cdef Py_ssize_t at_once = max(STACK_BYTES // (tools.size * max(elements, a.rows * a.columns, c.rows * c.columns)), 1)
    cdef Py_ssize_t done = 0, row, column, height, i
    cdef ptrdiff_t offsets[LONGEST_GATHER]
    cdef bint has_offsets = False
    cdef tc_patch patch
    cdef tc_complex_block numbers
    cdef tc_tiles t
    cdef const char* right
    cdef int index
    while done < count:
        aim(&t, a, Panels(b.data, b.column_stride, 0), c, TC_STORE)
        t.count, t.a_step, t.b_step, t.c_step = min(at_once, count - done), steps[0], steps[1], steps[2]
        right, last = b.data, b
        last.data += max((t.count - 1) * steps[1], 0)
        if not reads_within(plan, last):
            right, t.b_term, t.b_step = bench.staged_b, b.rows * tools.size, elements * tools.size
            if plan.b.parts == SQUARES:
                numbers, t.b_step = complex_block(b), t.b_step * (steps[1] != 0)
                for i in range(t.count if t.b_step else 1):
                    kernels.expand_to_panels(bench.staged_b + i * t.b_step, t.b_term, 0, &numbers)
                    numbers.source += steps[1]
            elif elements <= LONGEST_GATHER:
                for column in range(0 if has_offsets else b.columns):
                    for row in range(b.rows):
                        offsets[column * b.rows + row] = column * b.column_stride + row * b.row_stride
                patch, has_offsets = tc_patch(b.data, t.count, steps[1], elements, 0, &offsets[0]), True
                tools.copiers.gather(bench.staged_b, &patch, tools.size)
            else:
                for i in range(t.count):
                    last.data = b.data + i * steps[1]
                    compact(tools, transposed(last), bench.staged_b + i * t.b_step)
        column = 0
        while column < c.columns:
            index, row = narrow_to(plan, &t, c.columns - column), 0
            while row < c.rows:
                height = next_height(c.rows - row, kernels.most_rows[index])
                t.a, t.b = a.data + row * a.row_stride, right + column * tools.size
                t.c = c.data + row * c.row_stride + column * tools.size
                kernels.tiles[index][height - 1](&t)
                row += height
            column += width
        a.data, b.data, c.data = a.data + t.count * steps[0], b.data + t.count * steps[1], c.data + t.count * steps[2]
        done += t.count
    report_micro(plan, began, first, count)
    tiles.end(tiles.MIDI, began, count * c.rows * c.columns, count * flops_of(first))
