/*
 * The two protocols for signals in struct nagi_mailbox: kernel/link/signals.cpp and linux-driver/job/signals.c.
 * A thread blocks and allows one signal, and makes requests. Linux sends that signal, a review has the shadow
 * listen again, and a sibling sends another. Without a barrier, a load overtakes the store before it.
 *
 * Checked: Linux never takes the signal as allowed while the thread has it blocked, one that is pending comes
 * before the call that allows it ends, none is lost, and a sibling's arrives once and is seen by each call.
 * Left out: how requests and wake-ups travel, which is in mailbox.pml, and ignored signals.
 */
#include "step.pml"

bool mask, maybe_pending = true, is_sent, has_request; /* The mailbox. */
bool mask_as_seen, published = true, listens;           /* The driver's record. */
bool siglock, blocked, pending, is_woken;               /* Linux. */

bool is_changing, sibling_is_done;
byte arrivals;

inline follow(left)
{
    atomic { WHEN(!left && found != mask_as_seen, blocked = found; mask_as_seen = found); found = false }
}

inline publish(signals)
{
    STEP_OR(barrier_after_publishing, maybe_pending = signals; found = mask, found = mask; maybe_pending = signals);
    follow((signals && published));
    published = signals
}

inline listen()
{
    lock(siglock);
    listens = true;
    publish(pending);
    siglock = false
}

/* What the shadow does, from a request to its answer. */
inline trip()
{
    has_request = true;
    STEP(hand_over, WHEN(is_sent, is_sent = false; arrivals++));
    atomic { !siglock -> mask_as_seen = mask; blocked = mask; is_woken = false; WHEN(!blocked, pending = false) };
    assert(!sibling_is_done || !is_sent);
    listen();
    has_request = false
}

proctype thread()
{
    bool found, was_pending, matters;
    byte turns;

    do
    :: turns < 3 ->
       atomic { turns++; is_changing = true; was_pending = pending };
       STEP_OR(exchange_mask, mask = !mask; matters = maybe_pending, matters = maybe_pending; mask = !mask);
       STEP_OR(ask_if_it_matters, WHEN(matters, trip()), skip);
       atomic { assert(mask || !was_pending || !pending); is_changing = false; was_pending = false; matters = false }
    :: turns < 3 -> turns++; trip()
    :: atomic { is_sent -> is_sent = false; arrivals++ }
    :: !is_sent -> break
    od
}

proctype linux_sender()
{
    bool found;

    lock(siglock);
    STEP_OR(hear_first, WHEN(listens, publish(true); listens = false), skip);
    atomic { assert(blocked || !mask || is_changing); pending = true; is_woken = !blocked; siglock = false }
}

proctype review()
{
    bool found;

    listen()
}

proctype sibling()
{
    bool is_busy;

    STEP_OR(set_before_looking, is_sent = true; is_busy = has_request, is_busy = has_request; is_sent = true);
    atomic { STEP(take_back, WHEN(is_busy && is_sent, is_sent = false; arrivals++)); sibling_is_done = true }
}

init
{
    atomic { run thread(); run linux_sender(); run review(); run sibling() };
    timeout -> assert(arrivals + is_sent == 1 && (!pending || mask || is_woken))
}
