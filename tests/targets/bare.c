// Runs the digests of AVX2 and AVX-512 on a Bochs machine with no system; boot.S jumps here.
#include "common/kernels.h"

void digest(const tc_kernels *kernels);

static void send(unsigned short port, char byte) { __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port)); }
void put(char letter) { send(0xE9, letter); }

void *memcpy(void *to, const void *from, size_t count) {
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(count) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t count) {
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(count) : "a"(byte) : "memory");
    return to;
}

void *memchr(const void *bytes, int wanted, size_t count) {
    for (const char *at = bytes; count--; at++)
        if (*at == (char)wanted) return (void *)at;
    return NULL;
}

int memcmp(const void *a, const void *b, size_t count) {
    for (const char *x = a, *y = b; count--; x++, y++)
        if (*x != *y) return *x - *y;
    return 0;
}

int strcmp(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a - *b;
}

// Only the scalar and SSE2 kernels call these, and they do not run here.
float fmaf(float a, float b, float c) { __builtin_trap(); }
double fma(double a, double b, double c) { __builtin_trap(); }

extern char __bss_start[], _end[];

__attribute__((section(".text.start"))) void start(void) {
    memset(__bss_start, 0, (size_t)(_end - __bss_start));
    for (int i = 0; i < 2; i++) {
        const tc_kernels *kernels = tc_kernels_for(i ? "avx512" : "avx2");
        for (const char *letter = "\nTARGET\n"; *letter; letter++) put(*letter);
        if (kernels) digest(kernels);
    }
    for (const char *letter = "Shutdown"; *letter; letter++) send(0x8900, *letter);
}
