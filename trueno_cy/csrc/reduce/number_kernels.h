// The reductions that are one pass for integers and reals alike.
ONE_PASS(min, min)
ONE_PASS(max, max)
ONE_PASS(minmax, minmax)
ONE_PASS(argmin, argmin)
ONE_PASS(argmax, argmax)
