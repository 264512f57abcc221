// Reductions and the softmax family: the CPU's stages and kernels, in the CPU's order of sums.
//
// Every thread runs the kernel of its own output. A thread folds one run of one lane, the block
// joins its runs in pairs, a stack joins successive chunks, and the lanes are folded by halves.
// The launcher appends a REDUCTION for each kernel that it wants.
#include "common/stages.cuh"
#include "common/tiles.cuh"

namespace tc {

// With too few outputs to fill the GPU, each stage is split into segments and then joined.
enum Phase : int64_t {
    WHOLE,
    SPLIT,  // the grid's second axis counts the segments
    JOIN,
    JOIN_AND_FINISH,  // and run, unsplit, any stages beyond the number that the launcher foresaw
};

struct Job {
    Tiling tiling;
    int64_t lanes;  // of the order of sums; more than the tiling's only if there is one run
    Array x, second;  // `second` is the other vector of an inner product, or a result of x's shape
    Outputs outputs;
    int64_t segments, segment_chunks;  // the latter is a power of two, so that the tree is the same
    state *partials;                   // [tile][segment][lane][column]
    Progress *saved;
    Phase phase;
    int64_t is_fresh;  // nothing has been saved yet
};

DEVICE unsigned groups_of(unsigned count, unsigned size) { return (count + size - 1) / size; }

enum { MOST_THREADS = STAGED / TC_RUN, SECOND_TILE = STAGED / 2, PARTIALS_AT_ONCE = 8, STACK_DEPTH = 32, MOST_HALVINGS = 6 };

__shared__ state exchanged[MOST_THREADS];
__shared__ bool is_wanted[TC_DONE + 1];
static_assert(TC_DONE < 32, "the first warp clears is_wanted");

// Every thread offers its state, and gets that of thread `from`.
DEVICE state through_shared(state s, unsigned from) {
    __syncthreads();
    exchanged[threadIdx.x] = s;
    __syncthreads();
    return exchanged[from % blockDim.x];
}

template <class Stage> DEVICE state from_further(state s, unsigned distance) {
    const bool same_warp = distance < 32 && 32 % distance == 0;
    if (!same_warp) return through_shared(s, threadIdx.x + distance);
    return each_field<Stage>(s, [&](real x) { return __shfl_down_sync(~0u, x, distance); });
}

struct Block {
    const Job &job;
    const Seat seat;
    const int slots;  // threads from one run to the next
    Progress progress;
    bool must_join;     // the next stage has been run by a SPLIT launch
    bool must_advance;  // the stage that this thread's output asked for has been run

    DEVICE Block(const Job &job)
        : job(job), seat(job.tiling, blockIdx.x), slots(job.tiling.lanes * job.tiling.columns), progress(),
          must_join(job.phase >= JOIN), must_advance(job.is_fresh) {}

    // A tile that fits in shared memory stays there for all its stages.
    DEVICE bool is_held() const { return tile.chunk_terms == job.tiling.length; }
    DEVICE bool leads() const { return seat.has_output && seat.run == 0 && seat.lane == 0; }

    // A thread with no output of its own follows the tile's first.
    DEVICE int64_t output() const {
        const int64_t first = tile.first_item * job.tiling.width + tile.first_column;
        return first + (seat.has_output ? seat.item * job.tiling.width + seat.column : 0);
    }

    // One run of one lane, in a staged chunk of `terms` terms.
    template <class Stage> DEVICE state fold_lane(int lane, int64_t first_term, int terms) const {
        const int lanes = job.lanes, first = seat.run * TC_RUN * lanes, end = lesser(first + TC_RUN * lanes, terms);
        const int stride = lanes * job.tiling.columns;
        item it = progress.first_item();
        state s = Stage::start();
#pragma unroll 2
        for (int term = first + lane, at = seat.index_of(term); term < end; term += lanes, at += stride) {
            it.x = as_lane(staged(at));
            it.second = Stage::SECOND == TC_READS_SECOND ? as_lane(staged(SECOND_TILE + at)) : it.x;
            it.index = KI(first_term + term - lane);
            s = Stage::step(s, &it);
            if (Stage::SECOND & TC_WRITES_SECOND) v_store(&staged(at), it.second);
        }
        return s;
    }

    // Along a short axis a thread has several lanes, and does the first halvings by itself.
    template <class Stage> DEVICE state fold_own_lanes(int64_t first_term, int terms) const {
        state stack[MOST_HALVINGS];
        for (int done = 1, depth = 0, lane = seat.lane;; done++) {
            state s = fold_lane<Stage>(lane, first_term, terms);
            int half = job.lanes / 2;
            for (int carries = done; carries % 2 == 0; carries /= 2, lane -= half, half /= 2)
                s = Stage::merge(stack[--depth], s, half);
            if (half < job.tiling.lanes) return s;
            stack[depth++] = s, lane += half;
        }
    }

    template <class Stage> DEVICE state fold_run(unsigned chunk) const {
        constexpr bool writes = Stage::SECOND & TC_WRITES_SECOND, reads = Stage::SECOND & TC_READS_SECOND;
        const int64_t first_term = (int64_t)chunk * tile.chunk_terms;
        const int terms = (int)lesser<int64_t>(tile.chunk_terms, progress.prefix - first_term);
        const int moved = is_held() ? tile.chunk_terms : terms;
        // A stage that writes does so over what it read.
        if (!is_held() || progress.stage == 1) stage(reads && writes ? job.second : job.x, first_term, moved, 0);
        if (reads && !writes) stage(job.second, first_term, moved, SECOND_TILE);
        const state s = fold_own_lanes<Stage>(first_term, seat.has_output ? terms : 0);
        if (writes && (!is_held() || Stage::FIELDS == 0)) unstage(job.second.data, first_term, moved);
        return s;
    }

    DEVICE state &partial(unsigned segment) const {
        return job.partials[(blockIdx.x * (unsigned)job.segments + segment) * slots + threadIdx.x % slots];
    }

    // The tree of COUNT partial states. Its loads do not wait for one another.
    template <class Stage, int COUNT> DEVICE state join_partials(unsigned first, unsigned end) const {
        if constexpr (COUNT == 1) {
            return partial(lesser(first, end - 1));
        } else {
            const state s = join_partials<Stage, COUNT / 2>(first, end);
            const state later = join_partials<Stage, COUNT / 2>(first + COUNT / 2, end);
            return first + COUNT / 2 < end ? Stage::merge(s, later) : s;
        }
    }

    // The tree over the runs of some chunks, or over all partial states. Run 0's threads get it.
    template <class Stage> DEVICE state fold_tree(unsigned first, unsigned end, unsigned leaves, unsigned segments) const {
        const int runs = job.tiling.runs;
        state stack[STACK_DEPTH];
        int depth = 0;
        for (unsigned chunk = first;; chunk++) {
            const unsigned leaf = chunk * runs + seat.run;
            state s = must_join ? join_partials<Stage, PARTIALS_AT_ONCE>(leaf * PARTIALS_AT_ONCE, segments)
                                : fold_run<Stage>(chunk);
            const bool last = chunk + 1 == end;
            if constexpr (Stage::FIELDS > 0) {
                for (int apart = 1; apart < runs; apart *= 2) {
                    const state later = from_further<Stage>(s, apart * slots);
                    if (leaf + apart < leaves) s = Stage::merge(s, later);
                }
                // As a binary counter carries.
                for (unsigned done = chunk + 1 - first; depth && (done % 2 == 0 || last); done /= 2)
                    s = Stage::merge(stack[--depth], s);
                if (!last) stack[depth++] = s;
            }
            if (last) return s;
        }
    }

    template <class Stage> DEVICE state fold_lanes(state s) const {
        const int columns = job.tiling.columns, sharing = slots * job.tiling.runs;
        for (int half = job.tiling.lanes / 2; half; half /= 2)
            s = Stage::merge(s, from_further<Stage>(s, half * columns), half);
        return sharing == columns ? s : through_shared(s, seat.item * sharing + seat.column);
    }

    // The first of these stages that an output of the tile asks for, or TC_DONE.
    template <class... Stages> DEVICE int earliest_wanted() const {
        __syncthreads();
        if (threadIdx.x <= TC_DONE) is_wanted[threadIdx.x] = false;
        __syncthreads();
        if (leads()) is_wanted[progress.next_stage] = true;
        __syncthreads();
        int earliest = TC_DONE;
        ((earliest = earliest == TC_DONE && is_wanted[Stages::NAME] ? (int)Stages::NAME : earliest), ...);
        return earliest;
    }

    template <class Stage> DEVICE void run() {
        const bool mine = must_advance = progress.next_stage == Stage::NAME;
        const unsigned runs = groups_of(ceil_div(progress.prefix, TC_RUN), job.tiling.lanes);
        const unsigned chunks = groups_of(runs, job.tiling.runs), segments = groups_of(chunks, job.segment_chunks);
        const unsigned leaves = must_join ? groups_of(segments, PARTIALS_AT_ONCE) : runs;
        const unsigned first = blockIdx.y * job.segment_chunks;
        const unsigned end = job.phase == SPLIT ? lesser<unsigned>(first + job.segment_chunks, chunks) : groups_of(leaves, job.tiling.runs);
        if (first >= end || (must_join && Stage::FIELDS == 0)) return;

        state s = fold_tree<Stage>(first, end, leaves, segments);
        if constexpr (Stage::FIELDS > 0) {
            if (job.phase == SPLIT) {
                if (threadIdx.x < slots) partial(blockIdx.y) = s;
                return;
            }
            s = fold_lanes<Stage>(s);
            if (mine) progress.keep<Stage>(s);
        }
    }
};

// Outputs of one tile may repeat a stage unequally often. The earliest stage that any wants goes
// first, so all of them come to a writing stage together.
template <bool IS_SEARCH, class... Stages, class ReductionKernel> DEVICE void reduce(const Job &job, ReductionKernel reduction_kernel) {
    Block block(job);
    if (job.is_fresh) block.progress.prefix = job.tiling.length;
    else block.progress = job.saved[block.output()];
    for (bool may_go_on = true;; may_go_on = job.phase != JOIN, block.must_join = false) {
        if (block.must_advance) block.progress.advance(reduction_kernel, job.tiling.length, job.outputs.ddof);
        const int name = may_go_on ? block.earliest_wanted<Stages...>() : (int)TC_DONE;
        if (name == TC_DONE) break;
        ((name == Stages::NAME ? block.run<Stages>() : void()), ...);
        if (job.phase == SPLIT) return;
    }

    if (job.phase == SPLIT || !block.leads()) return;
    if (job.phase == JOIN) {
        job.saved[block.output()] = block.progress;
        return;
    }
    block.progress.write_out<IS_SEARCH>(job.outputs, block.output());
}

}  // namespace tc

// The stages that follow are all that the kernel may ask for, in its order.
#define REDUCTION(name, is_search, ...)                                                            \
    extern "C" __global__ void reduce_##name(const __grid_constant__ tc::Job job) {                \
        using namespace tc;                                                                        \
        reduce<is_search, __VA_ARGS__>(job, [](tc_strip *tile) { return name##_kernel(tile); });   \
    }
