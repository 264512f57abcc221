// Reductions and softmax along contiguous rows, with the terms in registers, in the CPU's order of sums.
//
// A *team* of threads takes one run at a time, each thread WIDTH adjacent lanes of it. A row has one
// team or several, whose runs are joined in pairs, and the lanes are then folded by halves. Only the
// states pass through shared memory, and only in a row of more than a warp, which has a block to itself.
// The launcher appends a ROWS for each kernel that it wants.
#include "common/stages.cuh"

namespace tc {

enum { ROW_LANES = TC_STEP_BYTES / sizeof(element), RUN_TERMS = TC_RUN * ROW_LANES, PACK = pack_length<element>() };
enum { MOST_THREADS = 512, STACK_DEPTH = 16 };

struct Rows {
    struct { element *data; int64_t stride; } x, second;  // as in `reduce.cu`; strides are in elements
    int64_t rows, length;
    int64_t teams, team_runs;  // powers of two, so that the tree is the same
    Outputs outputs;
    // If set, this is a SPLIT launch of `reduce.cu`, and the grid's second axis counts the segments.
    state *partials;
    const Progress *saved;  // or null, for the first stage
};

__shared__ state exchanged[MOST_THREADS];

// With STEPS, a thread holds that many of its run for all the stages. Without, each stage reads the row.
template <int WIDTH, int STEPS> struct Row {
    static constexpr int TEAM = ROW_LANES / WIDTH;
    typedef Pack<element, WIDTH> Terms;

    const Rows &job;
    const int threads, place;  // of the row, and this one's among them
    const int64_t row;
    Progress progress;
    Terms held[STEPS ? STEPS : 1];

    DEVICE Row(const Rows &job)
        : job(job), threads(TEAM * (int)job.teams), place(threadIdx.x & (threads - 1)),
          row((int64_t)blockIdx.x * (blockDim.x / threads) + threadIdx.x / threads), progress() {}

    DEVICE int64_t first_run(int team) const { return (blockIdx.y * job.teams + team) * job.team_runs; }
    DEVICE int lane() const { return place % TEAM * WIDTH; }
    DEVICE int left_of(int64_t run) const { return (int)lesser<int64_t>(progress.prefix - run * RUN_TERMS, RUN_TERMS) - lane(); }
    template <class Array> DEVICE element *start(const Array &array, int64_t run) const {
        return array.data + row * array.stride + run * RUN_TERMS + lane();
    }
    static DEVICE bool is_aligned(const element *at) { return (uintptr_t)at % sizeof(Terms) == 0; }

    static DEVICE Terms load(const element *from, int left) {
        if (left >= WIDTH && is_aligned(from)) return *(const Terms *)from;
        Terms terms;
#pragma unroll
        for (int i = 0; i < WIDTH; i++) terms.at[i] = i < left ? from[i] : 0;
        return terms;
    }

    static DEVICE void store(element *to, int left, const Terms &terms) {
        if (left >= WIDTH && is_aligned(to)) *(Terms *)to = terms;
        else
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                if (i < left) to[i] = terms.at[i];
    }

    DEVICE void hold() {
        const element *x = start(job.x, place / TEAM);
#pragma unroll
        for (int step = 0; step < STEPS; step++) held[step] = load(x + step * ROW_LANES, left_of(place / TEAM) - step * ROW_LANES);
    }

    // A stage that writes does so over `x`.
    template <class Stage> DEVICE void step(state *s, Terms &x, const Terms &second, word first_term, int left) const {
        item it = progress.first_item();
        it.index = KI(first_term);
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            if (i >= left) break;
            it.x = as_lane(x.at[i]), it.second = as_lane(second.at[i]);
            s[i] = Stage::step(s[i], &it);
            if (Stage::SECOND & TC_WRITES_SECOND) v_store(&x.at[i], it.second);
        }
    }

    template <class Stage> DEVICE void fold_run(state *s, int64_t run) {
        constexpr bool pairs = Stage::SECOND == TC_READS_SECOND;
        const element *x = start(job.x, run);
        element *second = start(job.second, run);
        const int left = left_of(run);
#pragma unroll
        for (int i = 0; i < WIDTH; i++) s[i] = Stage::start();
        if constexpr (STEPS > 0) {
#pragma unroll
            for (int k = 0, at = 0; k < STEPS; k++, at += ROW_LANES) {
                if (at >= left) break;
                step<Stage>(s, held[k], held[k], 0, left - at);
                if (Stage::FIELDS == 0) store(second + at, left - at, held[k]);
            }
        } else {
            constexpr int IN_FLIGHT = pairs ? 2 : 4;  // loads that a thread starts before it waits for one
#pragma unroll 1
            for (int first = 0; first < left; first += IN_FLIGHT * ROW_LANES) {
                Terms terms[IN_FLIGHT], others[IN_FLIGHT];
#pragma unroll
                for (int k = 0, at = first; k < IN_FLIGHT; k++, at += ROW_LANES)
                    terms[k] = load(x + at, left - at), others[k] = pairs ? load(second + at, left - at) : terms[k];
#pragma unroll
                for (int k = 0, at = first; k < IN_FLIGHT; k++, at += ROW_LANES)
                    step<Stage>(s, terms[k], others[k], run * RUN_TERMS + at, left - at);
            }
        }
    }

    // The tree over a team's own runs, as a binary counter carries. Only a long row has several.
    template <class Stage> DEVICE void fold_runs(state *s, int64_t runs) {
        state stack[STEPS ? 1 : STACK_DEPTH][WIDTH];
        const int64_t first = first_run(place / TEAM);
        const int count = STEPS ? 1 : (int)lesser(job.team_runs, runs - first);
        for (int done = 1, depth = 0;; done++, depth++) {
            fold_run<Stage>(s, first + done - 1);
            for (int carries = done; depth && (carries % 2 == 0 || done == count); carries /= 2) {
                depth--;
#pragma unroll
                for (int i = 0; i < WIDTH; i++) s[i] = Stage::merge(stack[depth][i], s[i]);
            }
            if (done >= count) return;
#pragma unroll
            for (int i = 0; i < WIDTH; i++) stack[depth][i] = s[i];
        }
    }

    // Every thread of the row offers its state, and gets that of the thread at `from`.
    template <class Stage> DEVICE state exchange(state s, int from, bool in_warp) const {
        if (in_warp) {
            const unsigned mask = threads < 32 ? 0xFFFFu << (threadIdx.x & 16) : ~0u;
            return each_field<Stage>(s, [&](real x) { return __shfl_sync(mask, x, (threadIdx.x - place + from) % 32); });
        }
        __syncthreads();
        exchanged[place] = s;
        __syncthreads();
        return exchanged[from];
    }

    template <class Stage> DEVICE void run() {
        const int64_t runs = ceil_div(progress.prefix, RUN_TERMS);
        if (first_run(0) >= runs) return;
        state s[WIDTH];
        fold_runs<Stage>(s, runs);
        if constexpr (Stage::FIELDS > 0) {
#pragma unroll 1
            for (int apart = 1; apart < job.teams; apart *= 2) {
#pragma unroll
                for (int i = 0; i < WIDTH; i++) {
                    const state later = exchange<Stage>(s[i], place ^ apart * TEAM, apart * TEAM < 32);
                    if (first_run(place / TEAM + apart) < runs) s[i] = Stage::merge(s[i], later);
                }
            }
            if (!STEPS && job.partials) {
#pragma unroll
                for (int i = 0; i < WIDTH; i++)
                    if (place < TEAM) job.partials[(row * gridDim.y + blockIdx.y) * ROW_LANES + lane() + i] = s[i];
                return;
            }
#pragma unroll 1
            for (int half = TEAM / 2; half; half /= 2) {
#pragma unroll
                for (int i = 0; i < WIDTH; i++) s[i] = Stage::merge(s[i], exchange<Stage>(s[i], place ^ half, half < 32), half * WIDTH);
            }
#pragma unroll
            for (int half = WIDTH / 2; half; half /= 2) {
#pragma unroll
                for (int i = 0; i < half; i++) s[i] = Stage::merge(s[i], s[i + half], half);
            }
            progress.keep<Stage>(exchange<Stage>(s[0], 0, threads <= 32));
        }
    }
};

template <int WIDTH, int STEPS, bool IS_SEARCH, class... Stages, class ReductionKernel>
DEVICE void reduce_rows(const Rows &job, ReductionKernel reduction_kernel) {
    Row<WIDTH, STEPS> row(job);
    if (row.row >= job.rows) return;
    row.progress.prefix = job.length;
    row.hold();
    for (bool resumes = !STEPS && job.saved;; resumes = false) {
        if (resumes) row.progress = job.saved[row.row];
        else row.progress.advance(reduction_kernel, job.length, job.outputs.ddof);
        const int name = row.progress.next_stage;
        ((name == Stages::NAME ? row.template run<Stages>() : void()), ...);
        if (!STEPS && job.partials) return;
        if (name == TC_DONE) break;
    }
    if (!STEPS && row.place == 0) row.progress.template write_out<IS_SEARCH>(job.outputs, row.row);
}

}  // namespace tc

// Older cards need a few more registers, and would spill under the same limit.
#if __CUDA_ARCH__ >= 900
#define BLOCKS(count) count
#else
#define BLOCKS(count) 1
#endif

// `threads` and `blocks` limit the registers. The stages are as for a REDUCTION.
#define ROWS(name, form, width, steps, threads, blocks, is_search, ...)                                              \
    extern "C" __global__ void __launch_bounds__(threads, BLOCKS(blocks)) name##_of_##form##_rows(const __grid_constant__ tc::Rows job) { \
        using namespace tc;                                                                                          \
        reduce_rows<width, steps, is_search, __VA_ARGS__>(job, [](tc_strip *row) { return name##_kernel(row); });    \
    }
