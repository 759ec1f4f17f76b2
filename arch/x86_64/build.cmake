# The vector registers always hold a program's state. Interrupts are off in the LWK, but a fault can use the stack.
set(arch_lwk_flags -mcmodel=kernel -fno-pie -mgeneral-regs-only -mno-red-zone -mpopcnt -fno-stack-protector
    -fcf-protection=none)
set(arch_proxy_flags -mpopcnt -mgeneral-regs-only)
set(arch_has_cards ON)
set(arch_has_64k_pages OFF)
