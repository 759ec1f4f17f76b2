/* Ranks draw tickets from a counter on rank 0, and put a square for each into its table.
 *
 *     cc tickets.c $(pkg-config --cflags --libs llc) && mpirun -np 4 ./a.out */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <llc.h>

enum { TICKETS = 100, SQUARE_IS_IN = 7 };

static struct office {
    uint64_t next_ticket;
    uint64_t squares[TICKETS];
} office;

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "tickets: %s\n", llc_error());
        exit(1);
    }
}

int main(void)
{
    llc_context* llc;
    llc_region* region;
    llc_key key;
    check(llc_init(&llc));
    if (llc_rank(llc) == 0)
        check(llc_register(llc, &office, sizeof office, 0, &region, &key));
    check(llc_broadcast(llc, 0, &key, sizeof key, NULL));

    for (;;) {
        uint64_t ticket;
        check(llc_atomic(llc, 0, &key, offsetof(struct office, next_ticket), LLC_ADD, 1, 0, &ticket, NULL));
        if (ticket >= TICKETS)
            break;
        const uint64_t square = ticket * ticket;
        const size_t place = offsetof(struct office, squares) + ticket * sizeof square;
        check(llc_put_notify(llc, 0, &key, place, &square, sizeof square, SQUARE_IS_IN, NULL));
    }

    if (llc_rank(llc) == 0) {
        uint64_t sum = 0;
        for (int ticket = 0; ticket < TICKETS; ticket++)
            check(llc_receive(llc, LLC_ANY_PEER, SQUARE_IS_IN, 0, NULL, 0, NULL));
        for (int ticket = 0; ticket < TICKETS; ticket++)
            sum += office.squares[ticket];
        printf("the squares add up to %" PRIu64 "\n", sum);
    }
    check(llc_close(llc));
}
