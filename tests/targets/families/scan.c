// The digests of the scans.
#include "../digest.h"
#include "scan/scan.h"

void digest_scan(const struct tc_scan *scanner, int dtype) {
    fill(inputs[0], dtype, 8 * COUNT, 8 * COUNT);
    for (int width = 1; width < 28; width *= 3) {
        scanner->scan(inputs[0], output, 1, 1201, width, width, NULL);
        absorb(output, dtype, 1201 * width);
    }
    report("scan", "cumsum", dtype);
    for (int width = 1; width < 28; width *= 3) {
        scanner->multiply(inputs[0], output, 40, 30, width, width, 0);
        absorb(output, dtype, 1200 * width);
    }
    report("scan", "cumprod", dtype);
}
