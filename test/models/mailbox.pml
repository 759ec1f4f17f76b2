/*
 * A thread and its shadow, each of which may sleep: kernel/link/linked_task.cpp, kernel/sched/task.cpp and
 * linux-driver/job/serve.c with link/mailbox.h. Plain stores to the mailbox and the rings wait in a store buffer, as on x86.
 * No one else can see a store enter a buffer or a barrier pass, so those share an atomic block with the
 * access beside them, which keeps the search small.
 *
 * Checked: each request is answered, the thread goes on only then, and a signal gets the shadow out of the
 * driver even if the thread computes for ever. Left out: dismissal, full rings and CPU-time timers.
 */
#include "step.pml"

#ifndef CALLS
#define CALLS 1 /* Besides the first request, and those that the signal causes. */
#endif

#define LWK 0
#define LINUX 1

/* Each side stores only to fields that the other loads, so no load needs the store buffer. */
#define ASKED 0
#define THREAD_ASLEEP 1
#define ANSWERED 2
#define SHADOW_ASLEEP 3
#define RING(side) (4 + side) /* How many entries wait in it. A store adds one. */
byte memory[6];
chan buffer[2] = [4] of { byte, byte };

inline store(side, field, value) { buffer[side] ! field, value }
#define barrier(side) empty(buffer[side])

mtype = { FOR_DRIVER, FOR_PROXY, AWAKE, ASLEEP, NOTIFIED, RUNNING, INTERRUPTIBLE, KILLABLE };

mtype request; /* Stored ahead of ASKED, and stores keep their order. */
bool attention; /* Changed only by locked instructions. */
bool interrupt_from[2];

byte asked = 1;
mtype thread_state = AWAKE;
bool has_work, core_interrupted, in_program;

byte answered;
mtype task_state = RUNNING;
bool signal_pending, thread_told;

proctype store_buffer(bit side)
{
    byte field, value;
end:
    do
    :: d_step {
           buffer[side] ? field, value;
           memory[field] = (field == RING(side) -> memory[field] + 1 : value);
           field = 0;
           value = 0
       }
    od
}

/* A write to the x2APIC may overtake earlier stores. */
inline ring(side)
{
    atomic {
        store(side, RING(side), 1);
        STEP(barrier_before_interrupt, barrier(side));
        interrupt_from[side] = true
    }
}

/* A handler runs until it finds the ring empty. */
#define finds_entry(side) interrupt_from[side] && memory[RING(side)] -> memory[RING(side)]--
#define finds_none(side) interrupt_from[side] && !memory[RING(side)] -> interrupt_from[side] = false

/* The LWK */

inline sleep()
{
    atomic { barrier(LWK); WHEN(thread_state == AWAKE, thread_state = ASLEEP) };
    atomic { thread_state == NOTIFIED -> thread_state = AWAKE }
}

inline wake()
{
    atomic {
        if
        :: thread_state == ASLEEP -> thread_state = NOTIFIED
        :: else -> STEP(remember_early_wake_up, thread_state = NOTIFIED)
        fi
    }
}

#define is_answered (memory[ANSWERED] == asked)

/* Polling only puts off the first look. */
inline await_answer()
{
    if
    :: is_answered
    :: atomic {
           !is_answered ->
           STEP(set_thread_asleep, store(LWK, THREAD_ASLEEP, 1));
           STEP(barrier_after_thread_asleep, barrier(LWK));
           STEP_OR(thread_looks_again, skip, sleep())
       };
       do
       :: is_answered -> break
       :: else -> sleep(); STEP_OR(look_after_waking, skip, break)
       od
    fi;
    atomic {
        assert(is_answered);
        store(LWK, THREAD_ASLEEP, 0);
        STEP(attend_after_answer, WHEN(attention, has_work = true))
    }
}

inline ask(operation)
{
    atomic { request = operation; asked++; store(LWK, ASKED, asked) };
    atomic { STEP(barrier_after_asking, barrier(LWK)); WHEN(memory[SHADOW_ASLEEP], ring(LWK)) };
    await_answer()
}

proctype thread()
{
    byte calls;
    mtype next;

    select (calls : 0 .. CALLS);
    await_answer();
    do
    :: /* return_to_program() */
       if
       :: atomic { has_work -> barrier(LWK); has_work = false };
          atomic { WHEN(attention, attention = false; has_work = true; next = FOR_PROXY) }
       :: atomic { !has_work -> in_program = true };
end:      atomic {
              if
              :: core_interrupted -> core_interrupted = false
              :: calls > 0 -> calls--; next = FOR_DRIVER
              :: calls > 0 -> calls--; next = FOR_PROXY
              fi;
              in_program = false
          }
       fi;
       WHEN(next, ask(next); next = 0)
    od
}

/* serve_wake_ups(). It runs at any time, since the thread may have left the core that Linux interrupts. */
proctype lwk_interrupt()
{
end:
    do
    :: atomic { finds_entry(LINUX) };
       if
       :: attention -> has_work = true; wake(); STEP(interrupt_running_thread, core_interrupted = true)
       :: else -> wake()
       fi
    :: atomic { finds_none(LINUX) }
    od
}

/* Linux */

#define has_request (memory[ASKED] != answered)
#define must_tell (!thread_told && signal_pending)

inline call_for_attention() { atomic { barrier(LINUX); thread_told = true; attention = true } }

inline answer()
{
    atomic { answered++; store(LINUX, ANSWERED, answered) };
    atomic { STEP(barrier_after_answering, barrier(LINUX)); WHEN(memory[THREAD_ASLEEP], ring(LINUX)) }
}

inline schedule()
{
    atomic { barrier(LINUX); WHEN(task_state == INTERRUPTIBLE && signal_pending, task_state = RUNNING) };
end_asleep:
    task_state == RUNNING
}

inline sleep_for_request()
{
    do
    :: task_state = (thread_told -> KILLABLE : INTERRUPTIBLE);
       atomic { STEP(barrier_after_shadow_asleep, barrier(LINUX)); WHEN(has_request, break) };
       if
       :: atomic { must_tell -> task_state = RUNNING };
          call_for_attention();
          STEP(ring_for_attention, ring(LINUX))
       :: !must_tell -> schedule()
       fi
    od
}

/* nagi_shadow_serve(), and the proxy around it. Polling may give up at once. */
proctype shadow()
{
    do
    :: WHEN(must_tell, call_for_attention());
       answer();
       if
       :: has_request
       :: STEP(set_shadow_asleep, store(LINUX, SHADOW_ASLEEP, 1));
          sleep_for_request();
          atomic { task_state = RUNNING; store(LINUX, SHADOW_ASLEEP, 0) }
       fi;
       atomic { WHEN(request == FOR_PROXY, signal_pending = false; thread_told = false); request = 0 }
    od
}

/* nagi_lwk_doorbell() */
proctype linux_interrupt()
{
end:
    do
    :: atomic { finds_entry(LWK); task_state = RUNNING }
    :: atomic { finds_none(LWK) }
    od
}

init
{
    /* A new thread has one request out. */
    atomic {
        memory[ASKED] = 1;
        memory[THREAD_ASLEEP] = 1;
        run store_buffer(LWK); run store_buffer(LINUX);
        run thread(); run lwk_interrupt();
        run shadow(); run linux_interrupt()
    };
    if
    :: atomic { signal_pending = true; WHEN(task_state == INTERRUPTIBLE, task_state = RUNNING) }
    :: skip
    fi;
    timeout -> assert(in_program && !signal_pending)
}
