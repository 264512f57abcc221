// Advice to the system about memory.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

// Lets the system take a block's pages if it runs short. Writing to a page takes the offer back.
static inline void tc_offer_pages(void *block, size_t size) {
#ifdef MADV_FREE
    const uintptr_t huge_page = 2 << 20;  // offering part of one would split it
    uintptr_t first = ((uintptr_t)block + huge_page - 1) & -huge_page, end = ((uintptr_t)block + size) & -huge_page;
    if (first < end) madvise((void *)first, end - first, MADV_FREE);
#endif
}
