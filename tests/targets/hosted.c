// Runs the digest as an ordinary program, on the target that its argument names.
#include <stdio.h>

#include "common/kernels.h"

void digest(const tc_kernels *kernels);
void put(char letter) { putchar(letter); }

int main(int count, char **arguments) {
    const tc_kernels *kernels = count == 2 ? tc_kernels_for(arguments[1]) : NULL;
    if (!kernels) return puts("unavailable"), 0;
    digest(kernels);
    return 0;
}
