// A boot sector that enters 64-bit mode with AVX-512 enabled, loads the rest of the disk to
// 1 MiB, and calls it.
    .code16
    cli
    xor %ax, %ax
    mov %ax, %ds
    mov %ax, %es
    cld
    mov $2, %al                 // the A20 line
    out %al, $0x92

    mov $0x1000, %di            // page tables that map the first 32 MiB to itself
    mov $0x1800, %cx
    xor %ax, %ax
    rep stosw
    movl $0x2003, 0x1000
    movl $0x3003, 0x2000
    mov $0x3000, %di
    mov $0x83, %eax
1:  mov %eax, (%di)
    add $0x200000, %eax
    add $8, %di
    cmp $0x3080, %di
    jne 1b

    mov $0x1000, %eax
    mov %eax, %cr3
    mov $0x40620, %eax          // OSXSAVE, OSXMMEXCPT, OSFXSR, PAE
    mov %eax, %cr4
    mov $0xC0000080, %ecx       // long mode
    rdmsr
    or $0x100, %ax
    wrmsr
    lgdt table_pointer
    mov $0x80000033, %eax       // paging, protection, and a real FPU
    mov %eax, %cr0
    ljmp $8, $long_mode

    .code64
long_mode:
    xor %ecx, %ecx
    xor %edx, %edx
    mov $0xE7, %eax             // the x87, SSE, AVX and AVX-512 registers
    xsetbv
    mov $0x2000000, %esp

    mov $0x100000, %edi
    mov $1, %ebx
next_sector:                    // from the first ATA disk, one at a time
    mov $0x1F2, %dx
    mov $1, %al
    out %al, %dx
    lea 0xE0000000 - 0x100000000(%rbx), %eax
2:  inc %dx                     // four registers take the sector's number
    out %al, %dx
    shr $8, %eax
    cmp $0x1F6, %dx
    jne 2b
    inc %dx
    mov $0x20, %al              // read
    out %al, %dx
3:  in %dx, %al
    test $8, %al
    jz 3b
    mov $0x1F0, %dx
    mov $256, %ecx
    rep insw
    inc %ebx
    cmp $(SECTORS), %ebx
    jne next_sector

    mov $0x100000, %eax
    call *%rax
    hlt

table:
    .quad 0, 0x00209A0000000000
table_pointer:
    .word 15
    .long table

    .org 510
    .word 0xAA55
