# The vector registers and the keys that sign pointers are a program's. The choice among the atomic instructions
# that libgcc makes at run time needs a C library.
set(bare_flags -mgeneral-regs-only -mbranch-protection=none -mno-outline-atomics)
set(arch_lwk_flags -mcmodel=small -fno-pie -fno-stack-protector ${bare_flags})
set(arch_proxy_flags ${bare_flags})
set(arch_has_cards OFF)
set(arch_has_64k_pages ON)
