/* One segment, which starts with the file. Nobody relocates a vDSO, so it has no variable and no pointer. */
PHDRS {
    all PT_LOAD FILEHDR PHDRS FLAGS(5);
    dynamic PT_DYNAMIC FLAGS(4);
    unwinding PT_GNU_EH_FRAME;
}

SECTIONS {
    . = SIZEOF_HEADERS;
    .hash : { *(.hash) } :all
    .gnu.hash : { *(.gnu.hash) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.version : { *(.gnu.version) }
    .gnu.version_d : { *(.gnu.version_d) }
    .dynamic : { *(.dynamic) } :all :dynamic
    .eh_frame_hdr : { *(.eh_frame_hdr) } :all :unwinding
    .eh_frame : { *(.eh_frame) } :all
    .text : { *(.text .text.* .rodata .rodata.*) } :all

    .unusable : { *(.data .data.* .bss .bss.* .got .got.plt .plt .plt.* .rela.*) } :all
    ASSERT(SIZEOF(.unusable) == 0, "the vDSO may have no variable and no relocation")
    /DISCARD/ : { *(.note*) *(.comment) }
}

clock_gettime = __vdso_clock_gettime;
gettimeofday = __vdso_gettimeofday;
time = __vdso_time;
clock_getres = __vdso_clock_getres;
getcpu = __vdso_getcpu;

VERSION {
    LINUX_2.6 {
        global: __vdso_*; clock_gettime; gettimeofday; time; clock_getres; getcpu;
        local: *;
    };
}
