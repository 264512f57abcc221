"""What a call warns about, in a form that compares between NumPy and us."""

import warnings

import numpy


def outcome_of(function, *arguments, **keywords):
    """Return the result, and the category and text of each warning, with underflow not ignored."""
    with warnings.catch_warnings(record=True) as caught, numpy.errstate(all="warn"):
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, [(each.category.__name__, str(each.message)) for each in caught]
