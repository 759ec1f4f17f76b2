// The card's vDSO, in pages of the proxy's code that hold nothing else.
    .section .text.card_vdso, "ax"
    .globl card_vdso, card_vdso_end
    .hidden card_vdso, card_vdso_end
    .balign 4096
card_vdso:
    .incbin "card-vdso.so"
    .balign 4096, 0
card_vdso_end:

    .section .note.GNU-stack, "", @progbits
