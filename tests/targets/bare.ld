/* A flat image at 1 MiB that begins with its entry point. */
ENTRY(start)
SECTIONS {
    . = 0x100000;
    .text : { *(.text.start) *(.text*) }
    .data : { *(.rodata*) *(.data*) *(.got*) }
    .bss : { __bss_start = .; *(.bss*) _end = .; }
    /DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}
