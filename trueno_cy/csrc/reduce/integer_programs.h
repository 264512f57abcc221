// The reductions of integers.
#define EACH_PROGRAM(X) X(sum) X(prod) X(dot) X(min) X(max) X(minmax) X(argmin) X(argmax)

ONE_PASS(sum, sum)
ONE_PASS(prod, product)
ONE_PASS(dot, dot)
ONE_PASS(min, min)
ONE_PASS(max, max)
ONE_PASS(minmax, minmax)
ONE_PASS(argmin, argmin)
ONE_PASS(argmax, argmax)
