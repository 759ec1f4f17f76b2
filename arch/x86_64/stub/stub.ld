ENTRY(warden_entry)

PHDRS {
    all PT_LOAD FLAGS(7);
}

/* One segment, since the loader copies the file as it is. */
SECTIONS {
    . = 0x100000;
    stub_start = .;
    .text : { KEEP(*(.header)) *(.text .text.*) *(.rodata .rodata.*) *(.data .data.*) } :all
    file_end = .;
    .bss : { *(.bss .bss.*) } :all
    stub_end = .;

    .init_array : { KEEP(*(.init_array*)) }
    ASSERT(SIZEOF(.init_array) == 0, "the stub runs no constructors")
    /DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}
