ENTRY(boot_entry)

PHDRS {
    code PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    variables PT_LOAD FLAGS(6);
}

SECTIONS {
    . = 0xffffffff80000000;
    image_start = .;
    .text : { KEEP(*(.header)) *(.text.boot) *(.text .text.*) } :code
    text_end = ALIGN(CONSTANT(MAXPAGESIZE));

    /* The symbol table comes after the code, so adding it moves no function. */
    .rodata text_end : { *(.rodata .rodata.*) } :constants
    read_only_end = ALIGN(CONSTANT(MAXPAGESIZE));

    .data read_only_end : { *(.data .data.*) } :variables
    .bss : { *(.bss .bss.*) *(COMMON) } :variables
    image_end = ALIGN(CONSTANT(MAXPAGESIZE));
    image_size = ABSOLUTE(image_end - image_start);

    .init_array : { KEEP(*(.init_array*)) }
    ASSERT(SIZEOF(.init_array) == 0, "the LWK runs no constructors at boot")
    /DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}
