// Attention in the CPU's order of sums; `attention/attention.h` explains rows, blocks, spans and summaries.
//
// Hidden keys always carry their mark here, and are left out wherever a block has any.
#include "attention/attention.h"
#include "common/one_dtype.cuh"

namespace tc {

#include "attention/online_softmax.h"

enum { THREADS = 256, KEYS = TC_KEY_BLOCK, BATCH_AXES = 4 };
enum { Q, KEY, VALUE, MASK, INPUTS };

// Strides are in bytes.
struct Input {
    const char *data;
    int64_t head, row, column;
};

struct Job {
    Input inputs[INPUTS];
    real *out;        // compact
    real *summaries;  // of every span, if those are tasks of their own
    int64_t tasks, key_heads, group, queries, keys, key_dim, value_dim;
    int64_t span, spans, causal, mask_size;  // bytes of an entry: a bool, a real or a float64
    double scale;
    struct { int64_t length, strides[INPUTS]; } batch[BATCH_AXES];  // the fastest first
};

DEVICE real element_at(const char *row, int64_t stride, int64_t column) { return *(const real *)(row + column * stride); }
DEVICE real weight_of(real distance) { return v_first(weight_at(K(distance))); }

// One key-value head of one batch, and its rows.
struct Head {
    const Job &job;
    const char *data[INPUTS];
    int64_t index;

    DEVICE Head(const Job &job, int64_t index) : job(job), index(index) {
        int64_t rest = index / job.key_heads;
#pragma unroll
        for (int i = 0; i < INPUTS; i++)
            data[i] = job.inputs[i].data + index % job.key_heads * (i == Q || i == MASK ? job.group : 1) * job.inputs[i].head;
#pragma unroll
        for (int axis = 0; axis < BATCH_AXES; axis++) {
            if (!rest) break;
#pragma unroll
            for (int i = 0; i < INPUTS; i++) data[i] += rest % job.batch[axis].length * job.batch[axis].strides[i];
            rest /= job.batch[axis].length;
        }
    }

    DEVICE const char *key(int input, int64_t key) const { return data[input] + key * job.inputs[input].row; }
    DEVICE int64_t keys_seen(int64_t row) const { return job.causal ? job.keys - job.queries + row / job.group + 1 : job.keys; }
    DEVICE int64_t place_of(int64_t row) const { return (index * job.group + row % job.group) * job.queries + row / job.group; }
    DEVICE const char *row(int input, int64_t row) const {
        return data[input] + row / job.group * job.inputs[input].row + row % job.group * job.inputs[input].head;
    }
};

// What the threads of a block need to know of each of its rows.
struct Row {
    const char *query, *mask;
    int64_t seen, place;  // the keys that it may see, and its number in the result

    DEVICE void describe(const Head &head, int64_t row) {
        query = head.row(Q, row), mask = head.row(MASK, row), seen = head.keys_seen(row), place = head.place_of(row);
    }

    DEVICE real masked(const Job &job, real score, int64_t key) const {
        if (key >= seen) return HIDDEN;
        if (!job.inputs[MASK].data) return score;
        const char *entry = mask + key * job.inputs[MASK].column;
        if (job.mask_size > (int)sizeof(real)) return biased(score, narrowed_bias(*(const double *)entry));
        return biased(score, job.mask_size == 1 ? *entry ? 0 : HIDDEN : *(const real *)entry);
    }
};

// The largest of a value over `threads` neighbours. NaN is passed over.
DEVICE real largest_among(real top, int threads) {
#pragma unroll
    for (int half = threads / 2; half; half /= 2) top = n_max(__shfl_xor_sync(~0u, top, half), top);
    return top;
}

// The factors that bring two summaries to one top.
struct Merger {
    real top, first, second;

    DEVICE Merger(real first_top, real second_top)
        : top(n_max(second_top, first_top)), first(weight_of(first_top - top)), second(weight_of(second_top - top)) {}
    DEVICE real of(real a, real b) const { return fma(a, first, b * second); }
};

}  // namespace tc

using namespace tc;

#if FEW_ROWS
// A task is one span of one head, for a slice of the values. STEP threads share each key.
enum { ROWS = TC_FEW_ROWS, STEP = TC_HEAD_STEP_BYTES / sizeof(real), KEYS_EACH = KEYS * STEP / THREADS, SLICE = 128 };
enum { ROWS_EACH = ROWS * SLICE / THREADS };

__shared__ Row rows[ROWS];
__shared__ real weights[ROWS][KEYS], decays[ROWS];

DEVICE void score_block(const Job &job, const Head &head, int count, int64_t first) {
    const int lane = threadIdx.x % STEP, own = threadIdx.x / STEP * KEYS_EACH;
    real sums[ROWS][KEYS_EACH] = {};
#pragma unroll 4
    for (int64_t dim = lane; dim < job.key_dim; dim += STEP) {
        real elements[KEYS_EACH];
#pragma unroll
        for (int i = 0; i < KEYS_EACH; i++)
            elements[i] = element_at(head.key(KEY, lesser(first + own + i, job.keys - 1)), job.inputs[KEY].column, dim);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (row >= count) break;
            const real query = element_at(rows[row].query, job.inputs[Q].column, dim) * (real)job.scale;
#pragma unroll
            for (int i = 0; i < KEYS_EACH; i++) sums[row][i] = fma(elements[i], query, sums[row][i]);
        }
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        if (row >= count) break;
#pragma unroll
        for (int i = 0; i < KEYS_EACH; i++) {
#pragma unroll
            for (int half = STEP / 2; half; half /= 2) sums[row][i] += __shfl_xor_sync(~0u, sums[row][i], half);
            if (lane == 0) weights[row][own + i] = sums[row][i];
        }
    }
}

// A warp turns a row's scores into weights.
DEVICE void weigh_row(const Job &job, int row, int64_t first, real &top, real &total) {
    const int lane = threadIdx.x % 32;
    const real low = rows[row].masked(job, weights[row][lane], first + lane);
    const real high = rows[row].masked(job, weights[row][lane + 32], first + lane + 32);
    const real highest = largest_among(n_max(low, n_max(high, top)), 32), decay = weight_of(top - highest);
    weights[row][lane] = v_first(marked_weight(K(low), K(highest)));
    weights[row][lane + 32] = v_first(marked_weight(K(high), K(highest)));
    __syncwarp();
    real sum = 0;
#pragma unroll
    for (int key = 0; key < KEYS; key += STEP) sum += weights[row][key + lane % STEP];
#pragma unroll
    for (int half = STEP / 2; half; half /= 2) sum += __shfl_xor_sync(~0u, sum, half);
    top = highest, total = fma(total, decay, sum);
    if (lane == 0) decays[row] = decay;
}

extern "C" __global__ void __launch_bounds__(THREADS) summarise_few_rows(const Job job) {
    const int count = (int)(job.queries * job.group), warp = threadIdx.x / 32, own = threadIdx.x / SLICE;
    const int64_t dim = (int64_t)blockIdx.y * SLICE + threadIdx.x % SLICE, length = job.value_dim + 2;
    for (int64_t task = blockIdx.x; task < job.tasks; task += gridDim.x) {
        const Head head(job, task / job.spans);
        const int64_t span = task % job.spans, end = lesser((span + 1) * job.span, job.keys);
        if (threadIdx.x < count) rows[threadIdx.x].describe(head, threadIdx.x);
        real top = NO_TOP, total = 0, sums[ROWS_EACH] = {};
        for (int64_t first = span * job.span; __syncthreads(), first < end; first += KEYS) {
            score_block(job, head, count, first);
            __syncthreads();
            if (warp < count) weigh_row(job, warp, first, top, total);
            __syncthreads();
            if (dim >= job.value_dim || own >= count) continue;
            real chains[ROWS_EACH] = {};
            const int keys = (int)lesser<int64_t>(end - first, KEYS);
#pragma unroll 16
            for (int key = 0; key < keys; key++) {
                const real value = element_at(head.key(VALUE, first + key), job.inputs[VALUE].column, dim);
#pragma unroll
                for (int i = 0; i < ROWS_EACH; i++) {
                    const int row = own + i * (THREADS / SLICE);
                    if (row < count && !is_marked(weights[row][key])) chains[i] = fma(value, weights[row][key], chains[i]);
                }
            }
#pragma unroll
            for (int i = 0; i < ROWS_EACH; i++) sums[i] = fma(sums[i], decays[lesser(own + i * (THREADS / SLICE), count - 1)], chains[i]);
        }
        const auto summary = [&](int row) { return job.summaries + (rows[row].place * job.spans + span) * length; };
#pragma unroll
        for (int i = 0; i < ROWS_EACH; i++) {
            const int row = own + i * (THREADS / SLICE);
            if (row < count && dim < job.value_dim) summary(row)[dim] = sums[i];
        }
        if (warp < count && threadIdx.x % 32 == 0 && blockIdx.y == 0) summary(warp)[length - 2] = top, summary(warp)[length - 1] = total;
        __syncthreads();
    }
}

extern "C" __global__ void join_spans(const real *summaries, real *out, int64_t elements, int64_t value_dim, int64_t spans) {
    const int64_t length = value_dim + 2;
    for (int64_t index = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; index < elements; index += (int64_t)gridDim.x * blockDim.x) {
        const int64_t dim = index % value_dim;
        const real *summary = summaries + index / value_dim * spans * length;
        real sum = summary[dim], top = summary[value_dim], total = summary[value_dim + 1];
#pragma unroll 4
        for (int64_t span = 1; span < spans; span++) {
            summary += length;
            const Merger merger(top, summary[value_dim]);
            top = merger.top, sum = merger.of(sum, summary[dim]), total = merger.of(total, summary[value_dim + 1]);
        }
        out[index] = weighted_mean(sum, total);
    }
}

#else
// A task is a band of rows, for a slice of the values. A thread has a pack of rows by 4 keys, and
// then by WIDTH dimensions. Both products go through shared memory, TERMS terms at a time.
enum { PACK = pack_length<real>(), ACROSS = 16, ROWS = THREADS / ACROSS * PACK, KEYS_EACH = KEYS / ACROSS, SLICE = ACROSS * WIDTH };
enum { TERMS = 128 / sizeof(real) };
typedef Pack<real, PACK> pack;

// A pack of padding spreads a transposing write over the banks.
struct Factors {
    alignas(16) real queries[TERMS][ROWS + PACK], keys[TERMS][KEYS + PACK];
};
union Staged {
    Factors factors;
    alignas(16) real values[TERMS][SLICE];
};

__shared__ Row rows[ROWS];
__shared__ Staged staged;
__shared__ __align__(16) real weights[KEYS][ROWS + PACK];
__shared__ real joined_tops[ROWS], joined_totals[ROWS];

// A thread's keys, or its dimensions: a pack from each stretch of ACROSS packs.
DEVICE int column_of(int i) { return (i / PACK * ACROSS + threadIdx.x % ACROSS) * PACK + i % PACK; }
DEVICE int first_row() { return threadIdx.x / ACROSS * PACK; }

template <int COLUMNS, bool CAREFUL> DEVICE void take_term(real (&sums)[PACK][COLUMNS], const real *of_rows, const real *of_columns) {
    const pack left = *(const pack *)(of_rows + first_row());
#pragma unroll
    for (int first = 0; first < COLUMNS; first += PACK) {
        const pack right = *(const pack *)(of_columns + column_of(first));
#pragma unroll
        for (int i = 0; i < PACK * PACK; i++) {
            real &sum = sums[i / PACK][first + i % PACK];
            if (!CAREFUL || !is_marked(left.at[i / PACK])) sum = fma(left.at[i / PACK], right.at[i % PACK], sum);
        }
    }
}

DEVICE void score_block(real (&scores)[PACK][KEYS_EACH], const Job &job, const Head &head, int64_t first) {
    enum { SECTOR = 32 / sizeof(real), LINES = THREADS / SECTOR };
    for (int64_t from = 0; from < job.key_dim; from += TERMS) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < KEYS * TERMS / THREADS; i++) {
            const int term = i % (TERMS / SECTOR) * SECTOR + threadIdx.x % SECTOR, line = i / (TERMS / SECTOR) * LINES + threadIdx.x / SECTOR;
            const int64_t dim = lesser(from + term, job.key_dim - 1);
            staged.factors.keys[term][line] = element_at(head.key(KEY, lesser(first + line, job.keys - 1)), job.inputs[KEY].column, dim);
            if (line < ROWS) staged.factors.queries[term][line] = element_at(rows[line].query, job.inputs[Q].column, dim) * (real)job.scale;
        }
        __syncthreads();
        const int terms = (int)lesser<int64_t>(job.key_dim - from, TERMS);
#pragma unroll 8
        for (int i = 0; i < terms; i++) take_term<KEYS_EACH, false>(scores, staged.factors.queries[i], staged.factors.keys[i]);
    }
}

DEVICE void add_values(real (&chains)[PACK][WIDTH], const Job &job, const Head &head, int64_t first, int count, bool careful) {
    const int column = threadIdx.x % SLICE;
    const int64_t dim = lesser((int64_t)blockIdx.y * SLICE + column, job.value_dim - 1);
    for (int from = 0; from < count; from += TERMS) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < TERMS * SLICE / THREADS; i++) {
            const int line = threadIdx.x / SLICE + i * (THREADS / SLICE);
            staged.values[line][column] = element_at(head.key(VALUE, first + lesser(from + line, count - 1)), job.inputs[VALUE].column, dim);
        }
        __syncthreads();
        const int terms = lesser<int>(count - from, TERMS);
        if (careful) {
            for (int i = 0; i < terms; i++) take_term<WIDTH, true>(chains, weights[from + i], staged.values[i]);
            continue;
        }
#pragma unroll 8
        for (int i = 0; i < terms; i++) take_term<WIDTH, false>(chains, weights[from + i], staged.values[i]);
    }
}

// The first PACK of each ACROSS threads keep the totals of their rows.
struct Summaries {
    real sums[PACK][WIDTH] = {}, tops[PACK], total = 0;

    DEVICE void take_block(const Job &job, const Head &head, int64_t first, int count) {
        real scores[PACK][KEYS_EACH] = {}, decays[PACK], own_decay = 0;
        score_block(scores, job, head, first);
        __syncwarp();  // it alone uses its rows' weights, and has done with the last block's
#pragma unroll
        for (int row = 0; row < PACK; row++) {
            real top = tops[row];
#pragma unroll
            for (int i = 0; i < KEYS_EACH; i++)
                top = n_max(scores[row][i] = rows[first_row() + row].masked(job, scores[row][i], first + column_of(i)), top);
            top = largest_among(top, ACROSS);
            decays[row] = weight_of(tops[row] - top), tops[row] = top;
            if (threadIdx.x % ACROSS == row) own_decay = decays[row];
        }
#pragma unroll
        for (int i = 0; i < KEYS_EACH; i++) {
            pack weight;
#pragma unroll
            for (int row = 0; row < PACK; row++) weight.at[row] = v_first(marked_weight(K(scores[row][i]), K(tops[row])));
            *(pack *)&weights[column_of(i)][first_row()] = weight;
        }
        __syncwarp();
        real chains[PACK][WIDTH] = {}, sum = 0;
        int marks = 0;
#pragma unroll 16
        for (int key = 0; key < KEYS; key++) {
            const real weight = weights[key][first_row() + threadIdx.x % PACK];
            sum += weight, marks |= is_marked(weight);
        }
        total = fma(total, own_decay, sum);
#pragma unroll
        for (int half = 1; half < 32; half *= 2) marks |= __shfl_xor_sync(~0u, marks, half);
        add_values(chains, job, head, first, count, marks);
#pragma unroll
        for (int i = 0; i < PACK * WIDTH; i++) sums[i / WIDTH][i % WIDTH] = fma(sums[i / WIDTH][i % WIDTH], decays[i / WIDTH], chains[i / WIDTH][i % WIDTH]);
    }

    // The spans so far wait in the result.
    DEVICE void join(const Job &job, int count, bool is_first, bool is_last) {
#pragma unroll
        for (int row = 0; row < PACK; row++) {
            const int line = first_row() + row;
            const real own_total = __shfl_sync(~0u, total, threadIdx.x % 32 / ACROSS * ACROSS + row);
            const Merger merger(is_first ? NO_TOP : joined_tops[line], tops[row]);
            const real joined_total = is_first ? own_total : merger.of(joined_totals[line], own_total);
            __syncwarp();
            if (threadIdx.x % ACROSS == 0) joined_tops[line] = merger.top, joined_totals[line] = joined_total;
#pragma unroll
            for (int i = 0; i < WIDTH; i++) {
                const int64_t dim = (int64_t)blockIdx.y * SLICE + column_of(i);
                if (line >= count || dim >= job.value_dim) continue;
                real &out = job.out[rows[line].place * job.value_dim + dim];
                const real sum = is_first ? sums[row][i] : merger.of(out, sums[row][i]);
                out = is_last ? weighted_mean(sum, joined_total) : sum;
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) attend_many_rows(const Job job) {
    const int64_t all_rows = job.queries * job.group, bands = ceil_div(all_rows, ROWS), heads = job.tasks / bands;
    for (int64_t task = blockIdx.x; task < job.tasks; task += gridDim.x) {
        // Under a causal mask the last rows take longest, so they go first.
        const int64_t base = (bands - 1 - task / heads) * ROWS;
        const int count = (int)lesser<int64_t>(all_rows - base, ROWS);
        const Head head(job, task % heads);
        __syncthreads();
        if (threadIdx.x < ROWS) rows[threadIdx.x].describe(head, base + lesser<int>(threadIdx.x, count - 1));
        __syncthreads();
        const int64_t seen = rows[ROWS - 1].seen;
        int64_t first = 0;
        do {
            Summaries summaries;
#pragma unroll
            for (int row = 0; row < PACK; row++) summaries.tops[row] = NO_TOP;
            const int64_t start = first, end = lesser(start + job.span, seen);
            for (; first < end; first += KEYS) summaries.take_block(job, head, first, (int)lesser<int64_t>(end - first, KEYS));
            summaries.join(job, count, start == 0, first >= seen);
        } while (first < seen);
    }
}
#endif
