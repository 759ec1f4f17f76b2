/* A ring of ranks smooths a field, and exchanges its edges while it computes the middle.
 *
 *     cc halo.c $(pkg-config --cflags --libs llc) && mpirun -np 4 ./a.out */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <llc.h>

enum { ROWS = 16, COLUMNS = 1024, STEPS = 20, UPWARD = 0, DOWNWARD = 1 };

/* The first and the last row are copies of the neighbours'. */
static double field[ROWS + 2][COLUMNS], next[ROWS + 2][COLUMNS];

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "halo: %s\n", llc_error());
        exit(1);
    }
}

static void smooth(int first_row, int last_row)
{
    for (int row = first_row; row <= last_row; row++)
        for (int column = 0; column < COLUMNS; column++)
            next[row][column] = (field[row - 1][column] + field[row + 1][column]) / 2;
}

int main(void)
{
    llc_context* llc;
    check(llc_init(&llc));
    const int rank = llc_rank(llc), size = llc_size(llc);
    const int above = (rank + size - 1) % size, below = (rank + 1) % size;

    llc_transfer* edges[4];
    llc_pattern* halo;
    check(llc_declare_send(llc, above, UPWARD, field[1], sizeof field[0], &edges[0]));
    check(llc_declare_send(llc, below, DOWNWARD, field[ROWS], sizeof field[0], &edges[1]));
    check(llc_declare_receive(llc, above, DOWNWARD, field[0], sizeof field[0], &edges[2]));
    check(llc_declare_receive(llc, below, UPWARD, field[ROWS + 1], sizeof field[0], &edges[3]));
    check(llc_pattern_create(llc, edges, 4, &halo));

    field[1][0] = rank + 1;
    for (int step = 0; step < STEPS; step++) {
        check(llc_pattern_start(llc, halo));
        smooth(2, ROWS - 1);
        check(llc_pattern_wait(llc, halo));
        smooth(1, 1);
        smooth(ROWS, ROWS);
        memcpy(field, next, sizeof field);
    }

    /* Smoothing keeps the sum, which was 1 + 2 + ... + size. */
    double sum = 0;
    for (int row = 1; row <= ROWS; row++)
        sum += field[row][0];
    check(llc_allreduce(llc, &sum, &sum, 1, LLC_DOUBLE, LLC_SUM, NULL));
    if (rank == 0)
        printf("%d ranks, sum %g\n", size, sum);
    check(llc_close(llc));
}
