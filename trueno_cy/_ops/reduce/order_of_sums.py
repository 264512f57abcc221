"""The order of sums, which the launchers must follow. See docs/reference/order_of_sums.rst."""

RUN = 32  # terms that a lane adds one after another
STEP_BYTES = 256  # lanes are added until one step down them covers this much


def power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()


def lanes_for(length: int, width: int, itemsize: int) -> int:
    """Return the lanes of each of `width` adjacent outputs with `length` terms."""
    return 1 if length <= RUN else power_of_two_from(-(-STEP_BYTES // (width * itemsize)))
