// Matrix products in the CPU's order of sums, which docs/reference/order_of_sums.rst defines.
//
// The terms are cut into pieces, each a run or a section. With several pieces, c receives one whole
// result for each, and `join_pieces` adds those up.
#include "common/numbers.cuh"

using namespace tc;

constexpr int RUN = 256, LANES_OF_DOT = 64 / sizeof(number), STACK_AXES = 4, JOINED = 16;
constexpr int PACK = pack_length<number>(), SLAB = 4 * PACK;  // terms in shared memory at once
typedef Pack<number, PACK> pack;

// The rows of a, or the columns of b. Strides are in elements.
struct Factor {
    const number *data;
    int64_t lines, line_stride, term_stride;
    int64_t along_terms;  // is how its neighbours lie
    int64_t in_packs;     // and whether they can be loaded 128 bits at a time
};

struct Product {
    Factor a, b;
    number *c;
    int64_t c_row, c_column, terms, piece, pieces, matrices;
    struct { int64_t length, a_stride, b_stride; } stack[STACK_AXES];  // the fastest first
};

// Where one piece of one matrix starts.
struct Piece {
    const number *a, *b;
    number *c;
    int terms;
};

DEVICE int64_t next_digit(int64_t &index, int64_t base) {
    // Division in 64 bits is a long subroutine.
    const int64_t rest = (index | base) >> 32 ? index / base : (uint32_t)index / (uint32_t)base;
    const int64_t digit = index - rest * base;
    index = rest;
    return digit;
}

DEVICE Piece piece_at(const Product &p, int64_t index) {
    number *c = p.c + index * p.a.lines * p.b.lines;
    int64_t matrix = next_digit(index, p.matrices);
    const int64_t first = index * p.piece;
    Piece piece = {p.a.data + first * p.a.term_stride, p.b.data + first * p.b.term_stride, c,
                   (int)lesser(p.piece, p.terms - first)};
    TC_UNROLL for (int axis = 0; axis < STACK_AXES; axis++) {
        if (matrix == 0) break;
        const int64_t place = next_digit(matrix, p.stack[axis].length);
        piece.a += place * p.stack[axis].a_stride, piece.b += place * p.stack[axis].b_stride;
    }
    return piece;
}

// A slab of LINES lines of a factor on its way to shared memory, where each term is a row.
// A thread carries COUNT packs, each some lines or some terms after the last.
template <int LINES, int THREADS> struct Loader {
    static constexpr int PITCH = LINES + PACK, COUNT = LINES * SLAB / PACK / THREADS;
    static constexpr int LINES_APART = THREADS / (SLAB / PACK), TERMS_APART = THREADS / (LINES / PACK);
    const number *next;
    pack held[COUNT];

    static DEVICE int line_of(const Factor &f) { return f.along_terms ? threadIdx.x / (SLAB / PACK) : threadIdx.x % (LINES / PACK) * PACK; }
    static DEVICE int term_of(const Factor &f) { return f.along_terms ? threadIdx.x % (SLAB / PACK) * PACK : threadIdx.x / (LINES / PACK); }

    DEVICE Loader(const Factor &f, const number *start) : next(start + line_of(f) * f.line_stride + term_of(f) * f.term_stride) {}

    DEVICE void load(const Factor &f, int lines, int terms, number padding) {
        const int64_t apart = f.along_terms ? LINES_APART * f.line_stride : TERMS_APART * f.term_stride;
        if (f.in_packs && lines == LINES && terms >= SLAB) {
            TC_UNROLL for (int i = 0; i < COUNT; i++) held[i] = *(const pack *)(next + i * apart);
        } else {
            lines -= line_of(f), terms -= term_of(f);
            const int along = f.along_terms ? terms : lines, across = f.along_terms ? lines : terms;
            const int64_t step = f.along_terms ? f.term_stride : f.line_stride;
            TC_UNROLL for (int i = 0; i < COUNT; i++) {
                const number *from = next + i * apart;
                const int inside = across > i * (f.along_terms ? LINES_APART : TERMS_APART) ? along : 0;
                TC_UNROLL for (int j = 0; j < PACK; j++, from += step) held[i].at[j] = j < inside ? *from : padding;
            }
        }
        next += SLAB * f.term_stride;
    }

    DEVICE void store(const Factor &f, number *shared) const {
        number *to = shared + term_of(f) * PITCH + line_of(f);
        TC_UNROLL for (int i = 0; i < COUNT; i++) {
            if (!f.along_terms) *(pack *)(to + i * TERMS_APART * PITCH) = held[i];
            else TC_UNROLL for (int j = 0; j < PACK; j++) to[i * LINES_APART + j * PITCH] = held[i].at[j];
        }
    }
};

// A block's tile of c. Each of its HIGH by WIDE threads has DOWN by ACROSS squares of PACK by PACK
// sums in registers. The squares lie far apart, so that a warp reads shared memory without conflict.
template <int HIGH, int WIDE, int DOWN, int ACROSS> struct Tile {
    static constexpr int THREADS = HIGH * WIDE, ROWS = HIGH * DOWN * PACK, COLUMNS = WIDE * ACROSS * PACK;
    typedef Loader<ROWS, THREADS> Left;
    typedef Loader<COLUMNS, THREADS> Right;
    struct Shared { pack a[2][SLAB * Left::PITCH / PACK], b[2][SLAB * Right::PITCH / PACK]; };

    number sums[DOWN * PACK][ACROSS * PACK];

    // A warp is 4 threads high and 8 wide.
    static DEVICE int y() { return threadIdx.x / (4 * WIDE) * 4 + threadIdx.x % 32 / 8; }
    static DEVICE int x() { return threadIdx.x / 32 % (WIDE / 8) * 8 + threadIdx.x % 8; }

    DEVICE void clear() {
        TC_UNROLL for (int i = 0; i < DOWN * PACK; i++) TC_UNROLL for (int j = 0; j < ACROSS * PACK; j++) sums[i][j] = 0;
    }

    DEVICE void take_slab(const pack *a, const pack *b) {
        a += y(), b += x();
        TC_UNROLL for (int term = 0; term < SLAB; term++) {
            pack left[DOWN], right[ACROSS];
            TC_UNROLL for (int i = 0; i < DOWN; i++) left[i] = a[term * Left::PITCH / PACK + i * HIGH];
            TC_UNROLL for (int j = 0; j < ACROSS; j++) right[j] = b[term * Right::PITCH / PACK + j * WIDE];
            TC_UNROLL for (int i = 0; i < DOWN * PACK; i++) TC_UNROLL for (int j = 0; j < ACROSS * PACK; j++)
                sums[i][j] = muladd(left[i / PACK].at[i % PACK], right[j / PACK].at[j % PACK], sums[i][j]);
        }
    }

    // The totals of earlier runs wait in c: registers for them would halve the blocks that fit.
    DEVICE void end_run(const Product &p, number *c, int rows, int columns, bool adds) {
        const bool in_packs = p.c_column == 1 && p.c_row % PACK == 0 && (uintptr_t)c % sizeof(pack) == 0;
        TC_UNROLL for (int i = 0; i < DOWN * PACK; i++) TC_UNROLL for (int j = 0; j < ACROSS; j++) {
            const int row = (i / PACK * HIGH + y()) * PACK + i % PACK, column = (j * WIDE + x()) * PACK;
            if (row >= rows || column >= columns) continue;
            number *to = c + row * p.c_row + column * p.c_column;
            const number *own = &sums[i][j * PACK];
            if (in_packs && column + PACK <= columns) {
                pack total = {};
                if (adds) total = *(pack *)to;
                TC_UNROLL for (int k = 0; k < PACK; k++) total.at[k] = adds ? total.at[k] + own[k] : own[k];
                *(pack *)to = total;
            } else {
                TC_UNROLL for (int k = 0; k < PACK; k++, to += p.c_column)
                    if (column + k < columns) *to = adds ? *to + own[k] : own[k];
            }
        }
    }

    DEVICE void run(const Product &p, Shared &shared) {
        // Neighbouring blocks go down a band of rows first, so that they share lines of both factors.
        constexpr int BAND = 8;
        const int64_t down = ceil_div(p.a.lines, ROWS), across = ceil_div(p.b.lines, COLUMNS);
        int64_t index = blockIdx.x, tile = next_digit(index, down * across), in_band = next_digit(tile, BAND * across);
        const int64_t row = (tile * BAND + next_digit(in_band, lesser<int64_t>(BAND, down - tile * BAND))) * ROWS;
        const int64_t column = in_band * COLUMNS;
        const int rows = (int)lesser<int64_t>(ROWS, p.a.lines - row), columns = (int)lesser<int64_t>(COLUMNS, p.b.lines - column);
        const Piece piece = piece_at(p, index);
        Left left(p.a, piece.a + row * p.a.line_stride);
        Right right(p.b, piece.b + column * p.b.line_stride);
        number *const c = piece.c + row * p.c_row + column * p.c_column;

        // The padding makes products of -0, which change no sum, not even the sign of a zero.
        left.load(p.a, rows, piece.terms, -(number)0), right.load(p.b, columns, piece.terms, 0);
        left.store(p.a, shared.a[0]->at), right.store(p.b, shared.b[0]->at);
        for (int done = 0; done < piece.terms;) {
            const int first = done, end = lesser(done + RUN, piece.terms);
            clear();
            do {
                const int side = done / SLAB % 2, rest = piece.terms - (done += SLAB);
                __syncthreads();
                if (rest > 0) left.load(p.a, rows, rest, -(number)0), right.load(p.b, columns, rest, 0);
                take_slab(shared.a[side], shared.b[side]);
                if (rest > 0) left.store(p.a, shared.a[!side]->at), right.store(p.b, shared.b[!side]->at);
            } while (done < end);
            end_run(p, c, rows, columns, first > 0);
        }
    }
};

typedef Tile<16, 16, 8 / PACK, 2> LargeTile;
typedef Tile<4, 16, 4 / PACK, 1> LowTile;
__shared__ LargeTile::Shared large_slabs;
__shared__ LowTile::Shared low_slabs;

// Two blocks on a multiprocessor hide each other's waits, but leave 128 registers a thread.
#if TC_REAL && __CUDA_ARCH__ >= 900
#define LARGE_BLOCKS 2
#else
#define LARGE_BLOCKS 1
#endif

extern "C" __global__ void __launch_bounds__(LargeTile::THREADS, LARGE_BLOCKS) multiply_large_tiles(Product p) {
    LargeTile tile;
    tile.run(p, large_slabs);
}

extern "C" __global__ void __launch_bounds__(LowTile::THREADS) multiply_low_tiles(Product p) {
    LowTile tile;
    tile.run(p, low_slabs);
}

DEVICE int64_t thread_index() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }

// A thread for each sum, where a tile would be mostly empty.
extern "C" __global__ void multiply_elements(Product p) {
    int64_t index = thread_index();
    const int64_t column = next_digit(index, p.b.lines), row = next_digit(index, p.a.lines);
    if (index >= p.matrices * p.pieces) return;
    const Piece piece = piece_at(p, index);
    const number *a = piece.a + row * p.a.line_stride, *b = piece.b + column * p.b.line_stride;
    number total = 0;
    for (int first = 0; first < piece.terms; first += RUN) {
        number sum = 0;
        _Pragma("unroll 8") for (int left = lesser(RUN, piece.terms - first); left; left--)
            sum = muladd(*a, *b, sum), a += p.a.term_stride, b += p.b.term_stride;
        total = first ? total + sum : sum;
    }
    piece.c[row * p.c_row + column * p.c_column] = total;
}

// A thread for each lane of a sum. All threads of a warp must reach the shuffles.
extern "C" __global__ void multiply_in_lanes(Product p) {
    const int lane = threadIdx.x % LANES_OF_DOT;
    int64_t index = thread_index() / LANES_OF_DOT;
    const int64_t row = next_digit(index, p.a.lines), column = next_digit(index, p.b.lines);
    const bool wanted = index < p.matrices * p.pieces;
    const Piece piece = piece_at(p, wanted ? index : 0);
    const number *a = piece.a + row * p.a.line_stride + lane * p.a.term_stride;
    const number *b = piece.b + column * p.b.line_stride + lane * p.b.term_stride;
    number sum = 0;
    _Pragma("unroll 8") for (int left = piece.terms / LANES_OF_DOT; left; left--)
        sum = muladd(*a, *b, sum), a += LANES_OF_DOT * p.a.term_stride, b += LANES_OF_DOT * p.b.term_stride;
    if (const int tail = piece.terms % LANES_OF_DOT) sum = lane < tail ? muladd(*a, *b, sum) : sum + 0;
    TC_UNROLL for (int half = LANES_OF_DOT / 2; half; half /= 2) sum += __shfl_xor_sync(~0u, sum, half);
    if (wanted && lane == 0) piece.c[row * p.c_row + column * p.c_column] = sum;
}

struct Join {
    const number *from;
    number *to;
    int64_t outputs, pieces, group, in_pairs;  // a group has at most JOINED pieces
};

// Adds each group of pieces up: the runs of a section in order, or sections in pairs.
extern "C" __global__ void join_pieces(Join job) {
    int64_t group = thread_index();
    const int64_t output = next_digit(group, job.outputs), count = lesser(job.group, job.pieces - group * job.group);
    if (count <= 0) return;
    number sums[JOINED];
    TC_UNROLL for (int i = 0; i < JOINED; i++) sums[i] = i < count ? job.from[(group * job.group + i) * job.outputs + output] : 0;
    if (job.in_pairs) {
        TC_UNROLL for (int distance = 1; distance < JOINED; distance *= 2)
            TC_UNROLL for (int i = 0; i < JOINED; i++)
                if (i % (2 * distance) == 0 && i + distance < count) sums[i] += sums[(i + distance) % JOINED];
    } else {
        TC_UNROLL for (int i = 1; i < JOINED; i++) if (i < count) sums[0] += sums[i];
    }
    job.to[group * job.outputs + output] = sums[0];
}
