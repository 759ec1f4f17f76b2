// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/atomics.h"

#include <linux/uaccess.h>

/* No instruction both changes bits and gives them all back, so that may take several attempts. */
#define MOST_ATTEMPTS 1000

/* A fault goes on after the instruction, with `err` set. */
/* clang-format off */
#define ON_USER_WORD(text) \
	"1: " text "\n2:\n" _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_EFAULT_REG, %[err])
/* clang-format on */

#define WITH_WIDTH(instruction, width)                                                             \
	asm volatile(ON_USER_WORD(instruction " %" width "[value], (%[address])")                  \
		     : [err] "+r"(err), [value] "+r"(value), "+a"(expected)                        \
		     : [address] "r"(atomic->address)                                              \
		     : "memory", "cc")

#define DEFINE_STEP(name, instruction, result)                                                     \
	static __always_inline int name(const struct nagi_atomic *atomic, u64 value, u64 expected, \
					u64 *old)                                                  \
	{                                                                                          \
		int err = 0;                                                                       \
                                                                                                   \
		if (atomic->size == 1)                                                             \
			WITH_WIDTH(instruction, "b");                                              \
		else if (atomic->size == 2)                                                        \
			WITH_WIDTH(instruction, "w");                                              \
		else if (atomic->size == 4)                                                        \
			WITH_WIDTH(instruction, "k");                                              \
		else                                                                               \
			WITH_WIDTH(instruction, "q");                                              \
		*old = (result)&U64_MAX >> (64 - 8 * atomic->size);                                \
		return err;                                                                        \
	}

DEFINE_STEP(add, "lock xadd", value)
DEFINE_STEP(exchange, "xchg", value)
DEFINE_STEP(exchange_if, "lock cmpxchg", expected)

static __always_inline int exchange_pair_if(const struct nagi_atomic *atomic,
					    struct nagi_atomic_word *old)
{
	int err = 0;

	*old = atomic->expected;
	/* Unless the instruction follows a jump, QEMU 7.2 may set any of the flags, TF among them.
	 */
	asm volatile("jmp 1f\n" ON_USER_WORD("lock cmpxchg16b (%[address])")
		     : [err] "+r"(err), "+a"(old->low), "+d"(old->high)
		     : [address] "r"(atomic->address), "b"(atomic->operand.low),
		       "c"(atomic->operand.high)
		     : "memory", "cc");
	return err;
}

static __always_inline int change_bits(const struct nagi_atomic *atomic, u64 *old)
{
	const u64 bits = atomic->operand.low;

	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		const u64 guess = *old;
		const u64 wanted = atomic->step == NAGI_ATOMIC_AND  ? guess & bits
				   : atomic->step == NAGI_ATOMIC_OR ? guess | bits
								    : guess ^ bits;
		const int err = exchange_if(atomic, wanted, guess, old);

		if (err || *old == guess)
			return err;
	}
	return -EAGAIN;
}

static __always_inline int take_step(const struct nagi_atomic *atomic, struct nagi_atomic_word *old)
{
	switch (atomic->step) {
	case NAGI_ATOMIC_ADD:
		return add(atomic, atomic->operand.low, 0, &old->low);
	case NAGI_ATOMIC_EXCHANGE:
		return exchange(atomic, atomic->operand.low, 0, &old->low);
	case NAGI_ATOMIC_COMPARE_EXCHANGE:
		if (atomic->size == sizeof(*old))
			return exchange_pair_if(atomic, old);
		return exchange_if(atomic, atomic->operand.low, atomic->expected.low, &old->low);
	default:
		return change_bits(atomic, &old->low);
	}
}

int nagi_try_atomic(const struct nagi_atomic *atomic, struct nagi_atomic_word *old)
{
	int err = -EFAULT;

	*old = (struct nagi_atomic_word){};
	pagefault_disable();
	if (user_access_begin((void __user *)atomic->address, atomic->size)) {
		err = take_step(atomic, old);
		user_access_end();
	}
	pagefault_enable();
	return err;
}
