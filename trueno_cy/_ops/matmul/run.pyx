"""Runs a planned product: its scratch memory, its tasks, and the tree over long sums."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.math cimport sqrt
from libc.stdint cimport int64_t

from trueno_cy._array.arrays cimport new_array
from trueno_cy._array.patches cimport round_up
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport TC_uint8
from trueno_cy._runtime.sharing cimport leave_spare, take_spare
from trueno_cy._runtime.threads cimport Task, items_per_task, ceil_div, run_tasks, workers_for

from .matrices cimport (
    LONGEST_SIDE, SPARE_BYTES, TC_DOT_BYTES, TC_TILE_ROWS, View, write_out, mirror_triangle, packed_view, some_columns,
    some_rows,
)
from .methods cimport multiply_block, multiply_stack
from .parts cimport DOTS, PASSES, RUN, Bench, Block, Plan
from .plan cimport SMALL_MATRIX, copies_a

cnp.import_array()

cdef enum:
    PARTIAL_BYTES = 3 << 20  # for each thread
    KEPT_BYTES = 2 << 20  # likewise
    MIRRORED_ROWS = 64


cdef struct Range:
    Py_ssize_t first, count


# What one call of `run_tasks` does.
cdef struct Job:
    const Product* product
    Range matrices, rows, columns, sections
    Range terms  # within each section
    Py_ssize_t row_blocks, column_blocks, items, per_task
    char* slots  # the sums of each section, or NULL if there is only one
    Py_ssize_t slot_bytes
    char* benches
    Py_ssize_t bench_bytes


# Fresh pages would cost a middling product more than its arithmetic, so the last memory is kept.
cdef PyObject* _idle = NULL


cdef int run_product(Product* p) except -1:
    cdef Job job
    cdef Py_ssize_t sections = ceil_div(p.a.columns, p.section), wave = 0, slots = 0, worker
    cdef Bench unplaced
    job.product, job.slots, job.slot_bytes = p, NULL, 0
    job.matrices, job.rows, job.columns = Range(0, p.stack.count), Range(0, p.c.rows), Range(0, p.c.columns)
    if sections > 1:
        slots = choose_region(&job, sections, &wave)
    job.bench_bytes = furnish(p, &unplaced, NULL)

    cdef Py_ssize_t needed = 64 + p.workers * job.bench_bytes + slots * job.slot_bytes
    cdef cnp.ndarray memory = take_spare(&_idle)
    if memory is None or cnp.PyArray_DIM(memory, 0) < needed:
        memory = None
        memory = new_array(TC_uint8, 1, &needed, NULL)
    job.benches = cnp.PyArray_BYTES(memory) + (-<size_t>cnp.PyArray_BYTES(memory) & 63)
    for worker in range(p.workers):
        furnish(p, bench_of(&job, worker), <char*>bench_of(&job, worker))

    if p.is_small_stack:
        job.per_task = items_per_task(p.stack.count, p.cost_ns, p.workers)
        run_tasks(run_matrices, &job, ceil_div(p.stack.count, job.per_task), p.cost_ns, p.workers)
    elif sections == 1:
        sum_sections(&job, Range(0, 1))
    else:
        sum_regions(&job, sections, wave)
    if p.plan.symmetric:
        fill_lower_triangle(p)
    if needed <= <Py_ssize_t>KEPT_BYTES * p.workers:
        leave_spare(&_idle, memory)
    return 0


cdef inline Bench* bench_of(const Job* job, int worker) noexcept nogil:
    return <Bench*>(job.benches + worker * job.bench_bytes)


cdef inline char* take(char** next, Py_ssize_t count) noexcept nogil:
    cdef char* taken = next[0]
    next[0] = <char*>(<size_t>taken + ((count + TC_DOT_BYTES + 63) & -64))
    return taken


cdef Py_ssize_t furnish(const Product* p, Bench* bench, char* memory) noexcept nogil:
    """Lay out a thread's buffers after its bench, and return the size of it all."""
    cdef const Plan* plan = &p.plan
    cdef Py_ssize_t size = plan.tools.size, width = plan.tools.kernels.vectors * plan.tools.kernels.lanes
    cdef char* next = memory
    take(&next, sizeof(Bench))
    bench.source.data, bench.soon_bytes = NULL, 0
    if p.is_small_stack:
        bench.staged_b = take(&next, SMALL_MATRIX)
        return next - memory
    cdef Py_ssize_t slab = min(p.a.columns, plan.slab), padded = (p.item_columns + width - 1) & -width
    cdef Py_ssize_t a_bytes = plan.chunk * (slab if plan.method == DOTS else min(slab, RUN)) * size
    if plan.method == DOTS:
        padded = p.item_columns
    bench.packed_b = take(&next, padded * (plan.pass_terms if plan.method == PASSES else slab) * size)
    bench.chains = take(&next, p.c.rows * (padded * size + 64) if plan.method == PASSES else 0)
    bench.staged_b = take(&next, p.item_columns * slab * size if plan.stages_b else 0)
    bench.staged_a = take(&next, a_bytes if plan.stages_a else 0)
    bench.compact_a = take(&next, a_bytes if copies_a(p) and plan.transposes_a else 0)
    bench.strip = take(&next, TC_TILE_ROWS * min(slab, RUN) * size)
    bench.sums = take(&next, p.item_rows * p.item_columns * size if p.buffers_c else 0)
    bench.spare = take(&next, 0 if plan.c.native else SPARE_BYTES)
    return next - memory


cdef inline Py_ssize_t next_digit(Py_ssize_t* number, Py_ssize_t base) noexcept nogil:
    cdef Py_ssize_t digit = number[0]
    if digit < base:
        number[0] = 0
        return digit
    number[0] = digit // base
    return digit % base


cdef inline Block matrix_at(const Product* p, Py_ssize_t index) noexcept nogil:
    cdef Block block
    cdef Py_ssize_t place
    cdef int axis
    block.a, block.b, block.c, block.first_row, block.first_column, block.adds = p.a, p.b, p.c, 0, 0, False
    for axis in range(p.stack.ndim):
        place = next_digit(&index, p.stack.shape[axis])
        block.a.data += place * p.stack.strides[axis][0]
        block.b.data += place * p.stack.strides[axis][1]
        block.c.data += place * p.stack.strides[axis][2]
    return block


cdef void run_matrices(void* job_pointer, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>job_pointer
    cdef const Product* p = job.product
    cdef Py_ssize_t index = task * job.per_task, end = min(index + job.per_task, p.stack.count), count
    cdef Py_ssize_t elements = (end - index) * p.c.rows * p.c.columns
    cdef int64_t began = tiles.begin()
    cdef Block block
    while index < end:
        block, count = matrix_at(p, index), min(end - index, p.stack.shape[0] - index % p.stack.shape[0])
        multiply_stack(&p.plan, bench_of(job, worker), &block, count, p.stack.strides[0])
        index += count
    tiles.end(tiles.MACRO, began, elements, 2 * elements * p.a.columns)


cdef inline View slot_of(const Job* job, Py_ssize_t section, Py_ssize_t matrix) noexcept nogil:
    cdef int size = job.product.plan.tools.size
    return packed_view(job.slots + section * job.slot_bytes + matrix * job.rows.count * job.columns.count * size,
                       job.rows.count, job.columns.count, size)


cdef void run_item(const Job* job, Bench* bench, Py_ssize_t index) noexcept nogil:
    cdef const Product* p = job.product
    cdef Py_ssize_t row = next_digit(&index, job.row_blocks), column = next_digit(&index, job.column_blocks)
    # Threads start on different rows, or each would clear the same fresh pages of the result.
    if column and job.row_blocks > 1:
        row = (row + column * job.row_blocks // job.column_blocks) % job.row_blocks
    row, column = row * p.item_rows, column * p.item_columns
    cdef Py_ssize_t section = next_digit(&index, job.sections.count)
    cdef Py_ssize_t term = (job.sections.first + section) * p.section + job.terms.first
    cdef Block block = matrix_at(p, job.matrices.first + index)
    cdef Py_ssize_t rows = min(p.item_rows, job.rows.count - row), columns = min(p.item_columns, job.columns.count - column)
    block.first_row, block.first_column, block.adds = job.rows.first + row, job.columns.first + column, job.terms.first > 0
    if term >= p.a.columns or p.plan.symmetric and block.first_row >= block.first_column + columns:
        return

    cdef int64_t began = tiles.begin()
    cdef View target = some_columns(some_rows(block.c, block.first_row, rows), block.first_column, columns)
    block.a = some_columns(some_rows(block.a, block.first_row, rows), term, job.terms.count)
    block.b = some_columns(some_rows(block.b, block.first_column, columns), term, job.terms.count)
    if job.slots != NULL:
        block.c = some_columns(some_rows(slot_of(job, section, index), row, rows), column, columns)
    elif p.buffers_c:
        block.c = packed_view(bench.sums, rows, columns, p.plan.tools.size)
    else:
        block.c = target
    multiply_block(&p.plan, bench, &block)
    if job.slots == NULL and p.buffers_c:
        write_out(&p.plan.tools, bench.sums, target, &p.plan.c, bench.spare)
    tiles.end(tiles.MACRO, began, rows * columns, 2 * rows * columns * block.a.columns)


cdef void run_items(void* job_pointer, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>job_pointer
    cdef Py_ssize_t index
    for index in range(task * job.per_task, min((task + 1) * job.per_task, job.items)):
        run_item(job, bench_of(job, worker), index)


cdef int sum_sections(Job* job, Range sections) except -1:
    """Sum each of these sections of the job's region, into a slot or else into the result."""
    cdef const Product* p = job.product
    cdef Py_ssize_t terms = min(p.a.columns - sections.first * p.section, p.section)
    cdef double cost_ns = p.cost_ns
    job.sections, job.terms = sections, Range(0, p.plan.slab if p.in_rounds else p.section)
    job.row_blocks, job.column_blocks = ceil_div(job.rows.count, p.item_rows), ceil_div(job.columns.count, p.item_columns)
    job.items = job.matrices.count * sections.count * job.row_blocks * job.column_blocks
    if job.slots != NULL or p.in_rounds:
        cost_ns *= <double>job.matrices.count / p.stack.count * job.rows.count / p.c.rows * job.columns.count / p.c.columns
        cost_ns *= <double>sections.count * min(job.terms.count, terms) / p.a.columns
    job.per_task = items_per_task(job.items, cost_ns, p.workers)
    while job.terms.first < terms:
        run_tasks(run_items, job, ceil_div(job.items, job.per_task), cost_ns, p.workers)
        job.terms.first += job.terms.count
    return 0


cdef Py_ssize_t choose_region(Job* job, Py_ssize_t sections, Py_ssize_t* wave) noexcept:
    """Choose how much of the result and how many sections are summed at once; return the slots needed."""
    cdef const Product* p = job.product
    cdef Py_ssize_t room = <Py_ssize_t>PARTIAL_BYTES * p.workers // p.plan.tools.size, levels = 0
    while sections >> levels > 1:
        levels += 1
    cdef double outputs = <double>p.stack.count * p.c.rows * p.c.columns + 16
    wave[0] = <Py_ssize_t>min(max(room / outputs - levels, 2), sections)
    cdef Py_ssize_t slots = wave[0] + (levels if wave[0] < sections else 0)
    room //= slots
    cdef Py_ssize_t wide = max(<Py_ssize_t>sqrt(room), room // p.c.rows)
    job.columns.count = min(p.c.columns, wide - wide % p.item_columns if wide >= p.item_columns else wide & -2, LONGEST_SIDE)
    job.rows.count = min(p.c.rows, room // job.columns.count)
    job.matrices.count = min(p.stack.count, room // (job.rows.count * job.columns.count))
    job.slot_bytes = round_up(job.matrices.count * job.rows.count * job.columns.count * p.plan.tools.size, 64)
    return slots


cdef int sum_regions(const Job* largest, Py_ssize_t sections, Py_ssize_t wave) except -1:
    cdef const Product* p = largest.product
    cdef Job job = largest[0]
    cdef Py_ssize_t down = ceil_div(p.c.rows, job.rows.count), across = ceil_div(p.c.columns, job.columns.count)
    cdef Py_ssize_t region, rest
    for region in range(ceil_div(p.stack.count, job.matrices.count) * down * across):
        rest = region
        job.rows = range_at(p.c.rows, largest.rows.count, next_digit(&rest, down))
        job.columns = range_at(p.c.columns, largest.columns.count, next_digit(&rest, across))
        job.matrices = range_at(p.stack.count, largest.matrices.count, rest)
        if p.plan.symmetric and job.rows.first >= job.columns.first + job.columns.count:
            continue
        sum_tree(&job, Range(0, sections), wave, job.benches + p.workers * job.bench_bytes)
        over_rows(&job, write_rows, 1)
    return 0


cdef inline Range range_at(Py_ssize_t count, Py_ssize_t part, Py_ssize_t index) noexcept nogil:
    return Range(index * part, min(part, count - index * part))


cdef int sum_tree(Job* job, Range sections, Py_ssize_t wave, char* slots) except -1:
    """Leave the sum of these sections in the first of the slots."""
    cdef Py_ssize_t half = 1
    if sections.count <= wave:
        job.slots = slots
        sum_sections(job, sections)
    else:
        while 2 * half < sections.count:
            half *= 2
        sum_tree(job, Range(sections.first, half), wave, slots)
        sum_tree(job, Range(sections.first + half, sections.count - half), wave, slots + job.slot_bytes)
        job.slots, job.sections.count = slots, 2
        PyErr_CheckSignals()
    return over_rows(job, merge_rows, job.sections.count - 1)


cdef int over_rows(Job* job, Task task, Py_ssize_t passes) except -1:
    """Run a task that makes some passes over rows of the slots."""
    cdef const Product* p = job.product
    cdef double cost_ns = 0.05 * passes * job.slot_bytes
    cdef int workers = p.workers if workers_for(2, cost_ns) > 1 else 1
    if passes == 0:
        return 0
    job.items = job.matrices.count * job.rows.count
    job.per_task = items_per_task(job.items, cost_ns, workers)
    return run_tasks(task, job, ceil_div(job.items, job.per_task), cost_ns, workers)


cdef void merge_rows(void* job_pointer, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>job_pointer
    cdef Range rows = range_at(job.items, job.per_task, task)
    cdef char* first = job.slots + rows.first * job.columns.count * job.product.plan.tools.size
    cdef Py_ssize_t distance = 1, slot
    while distance < job.sections.count:
        slot = 0
        while slot + distance < job.sections.count:
            job.product.plan.tools.kernels.add(first + slot * job.slot_bytes, first + (slot + distance) * job.slot_bytes,
                                               rows.count * job.columns.count)
            slot += 2 * distance
        distance *= 2


cdef void write_rows(void* job_pointer, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>job_pointer
    cdef const Product* p = job.product
    cdef Range rows = range_at(job.items, job.per_task, task)
    cdef Py_ssize_t matrix, row
    cdef View sums, target
    cdef Block block
    while rows.count:
        matrix, row = rows.first // job.rows.count, rows.first % job.rows.count
        sums = some_rows(slot_of(job, 0, matrix), row, rows.count)
        block = matrix_at(p, job.matrices.first + matrix)
        target = some_rows(block.c, job.rows.first + row, sums.rows)
        write_out(&p.plan.tools, sums.data, some_columns(target, job.columns.first, sums.columns), &p.plan.c,
                bench_of(job, worker).spare)
        rows = Range(rows.first + sums.rows, rows.count - sums.rows)


cdef void mirror_rows(void* product, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Product* p = <Product*>product
    mirror_triangle(&p.plan.tools, p.c, task * MIRRORED_ROWS, MIRRORED_ROWS)


cdef int fill_lower_triangle(Product* p) except -1:
    cdef Py_ssize_t tasks = ceil_div(p.c.rows, MIRRORED_ROWS)
    cdef double cost_ns = 0.25 * p.c.rows * p.c.rows
    return run_tasks(mirror_rows, p, tasks, cost_ns, workers_for(tasks, cost_ns))
