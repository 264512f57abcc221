# Arguments as the keys of cached plans. 1.0 and True equal 1, so only Python's own integers will do.
cdef inline object as_key(object value, int depth):
    """Return integers and Ellipsis, in lists nested up to `depth`, as tuples. All else gives None."""
    if type(value) is int or value is Ellipsis:
        return value
    if depth == 0 or type(value) is not list and type(value) is not tuple:
        return None
    cdef list items = []
    for item in value:
        if (key := as_key(item, depth - 1)) is None:
            return None
        items.append(key)
    return tuple(items)
