// The reductions of integers of 8 and 16 bits that keep their width.
#define EACH_PROGRAM(X) X(min) X(max) X(minmax)

ONE_PASS(min, min)
ONE_PASS(max, max)
ONE_PASS(minmax, minmax)
