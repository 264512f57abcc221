"""Joins a kernel's cheap steps into chains, which pass a value on in registers instead of the cache."""

from libc.string cimport memset

from trueno_cy._array.loop cimport Step, tc_chain
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64

cdef extern from "chain/chain.h":
    enum:
        TC_LOAD, TC_ADD, TC_SUBTRACT, TC_MULTIPLY, TC_DIVIDE_BY, TC_SUBTRACT_FROM, TC_DIVIDE_INTO, TC_ADD_PRODUCT
        TC_SUBTRACT_PRODUCT, TC_MULTIPLY_ADD, TC_MULTIPLY_ADD_NUMBER, TC_UNIFORM, TC_STORE
        TC_NEGATE, TC_ABSOLUTE, TC_SQUARE, TC_ROOT, TC_END
    const tc_chain* tc_chain_for(int target, int dtype)

cdef int CODES[256]  # by row of the operation table; TC_LOAD for one that no chain can do
memset(CODES, 0, sizeof(CODES))


def set_rows(dict rows):
    for name, code in {"add": TC_ADD, "subtract": TC_SUBTRACT, "multiply": TC_MULTIPLY, "divide": TC_DIVIDE_BY,
                       "negative": TC_NEGATE, "abs": TC_ABSOLUTE, "square": TC_SQUARE, "sqrt": TC_ROOT}.items():
        CODES[<int>rows[name]] = code


cdef inline int code_of(const Step* step) noexcept:
    return CODES[step.row] if step.call.kernel != NULL and step.dtype in (TC_float32, TC_float64) else TC_LOAD


cdef inline tc_link* put(tc_link* link, int code, const Step* step, int place) noexcept:
    link[0] = tc_link(code + TC_UNIFORM * (step.uniform >> place & 1), step.call.sources[place], step.call.sources[1 - place])
    return link + 1


cdef inline int place_of(const Step* step, const Step* source) noexcept:
    """Return which argument of a step is the result of an earlier one, or -1. Nothing between them may have its slot."""
    return 0 if step.call.sources[0] == source.target else 1 if step.call.sources[1] == source.target else -1


cdef bint adds_product(const Step* held, const Step* end) noexcept:
    """Whether the two steps after `held` add a product to its value, or take one from it."""
    cdef const Step* product = held + 1
    cdef const Step* total = held + 2
    if total >= end or code_of(product) != TC_MULTIPLY and code_of(product) != TC_SQUARE or product.readers != 1:
        return False
    if place_of(product, held) >= 0 or product.target == held.target:
        return False
    if code_of(total) == TC_SUBTRACT:
        return place_of(total, held) == 0 and place_of(total, product) == 1
    return code_of(total) == TC_ADD and place_of(total, held) + place_of(total, product) == 1


cdef tc_link* link_chain(const Step* step, const Step* end, tc_link* link) noexcept:
    cdef const Step* held = NULL  # whose value is in the registers
    cdef int code, place
    while True:
        is_product = held != NULL and adds_product(held, end)
        place = -1 if held == NULL or step == end else place_of(step, held)
        if held != NULL and held.readers > (is_product or place >= 0):
            link[0], link = tc_link(TC_STORE, held.target, 0), link + 1
        if step == end:
            link.code = TC_END
            return link + 1
        code = code_of(step)
        if is_product:
            link = put(link, TC_ADD_PRODUCT if code_of(step + 1) == TC_ADD else TC_SUBTRACT_PRODUCT, step, step.uniform >> 1 & 1)
            step += 1
        else:
            if place < 0:
                place, link = 0, put(link, TC_LOAD, step, 0)
            if place == 1 and code in (TC_SUBTRACT, TC_DIVIDE_BY):
                code = TC_SUBTRACT_FROM if code == TC_SUBTRACT else TC_DIVIDE_INTO
            if code > TC_STORE:
                link.code, link = code, link + 1
            elif code == TC_ADD and (link - 1).code in (TC_MULTIPLY, TC_MULTIPLY + TC_UNIFORM):
                # A step of Horner's rule. As one link, it keeps the adders and the multipliers busy together.
                (link - 1).code += (TC_MULTIPLY_ADD_NUMBER if step.uniform >> 1 - place & 1 else TC_MULTIPLY_ADD) - TC_MULTIPLY
                (link - 1).y = step.call.sources[1 - place]
            else:
                link = put(link, code, step, 1 - place)
        held, step = step, step + 1


cdef void link_chains(Kernel* kernel, tc_link* links, Target target) noexcept:
    """`links` has room for four for each step."""
    cdef Step* first = kernel.steps
    cdef Step* last = first + kernel.step_count - kernel.ends_in_place
    cdef Step* end
    while first < last:
        end = first + 1
        while end < last and code_of(first) != TC_LOAD and code_of(end) != TC_LOAD and end.dtype == first.dtype:
            end += 1
        first.span = end - first
        if first.span > 1:
            first.chain, first.links = tc_chain_for(target.index, first.dtype), links
            links = link_chain(first, end, links)
        first = end
