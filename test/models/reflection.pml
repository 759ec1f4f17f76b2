/*
 * A thread on a card and its shadow: kernel/link/reflection.cpp and linux-driver/link/endpoint.c. Each side loads only
 * from its own memory. Its stores and doorbells reach the other in order, after any time, and no barrier hurries them.
 *
 * Checked: each request is answered, the thread goes on only then, and each takes one doorbell at most each way.
 */
#include "step.pml"

#ifndef CALLS
#define CALLS 1
#endif

#define CARD 0
#define HOST 1

#define ASKED 0
#define THREAD_ASLEEP 1
#define TAKEN 2
#define ANSWERED 3
#define SHADOW_ASLEEP 4
#define HEARD 5
#define DOORBELL(side) (6 + side) /* It wakes the other side, or keeps it from its next sleep. */
byte memory[8];
chan link[2] = [8] of { byte, byte };
byte doorbells[2];

inline post(side, field, value) { link[side] ! field, value }
inline ring(side) { atomic { doorbells[side]++; assert(doorbells[side] == 1); post(side, DOORBELL(side), 1) } }
inline sleep_until_rung_by(side) { atomic { memory[DOORBELL(side)] -> memory[DOORBELL(side)] = 0 } }

proctype deliver(bit side)
{
    byte field, value;
end:
    do
    :: d_step { link[side] ? field, value; memory[field] = value; field = 0; value = 0 }
    od
}

byte asked;
#define is_answered (memory[ANSWERED] == asked)

proctype thread()
{
    bool has_rung;

    do
    :: asked == CALLS + 2 -> break
    :: else ->
       atomic { asked++; doorbells[CARD] = 0; post(CARD, THREAD_ASLEEP, 0); post(CARD, ASKED, asked) };
       has_rung = memory[SHADOW_ASLEEP];
       WHEN(has_rung, ring(CARD));
       if
       :: is_answered
       :: !is_answered ->
          post(CARD, THREAD_ASLEEP, 1);
          STEP(ring_unless_heard, WHEN(!has_rung && memory[HEARD] != asked, ring(CARD)));
          do
          :: is_answered -> break
          :: else -> sleep_until_rung_by(HOST); STEP_OR(look_after_waking, skip, break)
          od
       fi;
       atomic { assert(is_answered); post(CARD, TAKEN, asked) }
    od
}

byte answered;
#define has_request (memory[ASKED] != answered)

/* Polling may give up at once. */
proctype shadow()
{
    do
    :: if
       :: has_request
       :: post(HOST, SHADOW_ASLEEP, 1);
          do
          :: has_request -> break
          :: else ->
end:         sleep_until_rung_by(CARD)
          od;
          post(HOST, SHADOW_ASLEEP, 0)
       fi;
       atomic { answered++; doorbells[HOST] = 0; post(HOST, HEARD, answered) };
       post(HOST, ANSWERED, answered);
       if
       :: memory[TAKEN] == answered
       :: memory[TAKEN] != answered && memory[THREAD_ASLEEP] -> ring(HOST)
       :: memory[TAKEN] != answered && !memory[THREAD_ASLEEP] -> STEP(ring_unless_taken, ring(HOST))
       fi
    od
}

init { atomic { run deliver(CARD); run deliver(HOST); run thread(); run shadow() } }
