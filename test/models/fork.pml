/*
 * Two processes share a page since a fork, and each unmaps it or writes to it while its program runs:
 * Pages::stop_using_shares(), unshare() and relocate() in kernel/mm. Each has its own lock, so only the count joins them.
 *
 * Checked: no TLB holds the frame once it is free or another may write to it, and it is freed once nobody
 * maps it. Left out: large pages, and Linux, which sees no shared page.
 */
#include "step.pml"

#define ABSENT 0
#define SHARED 1
#define OWN 2

byte owners = 2;
byte entry[2] = SHARED;
bool cached[2], is_free;

active [2] proctype program()
{
end:
    do
    :: d_step { entry[_pid] != ABSENT && !cached[_pid] -> cached[_pid] = true }
    :: d_step { cached[_pid] && (is_free || entry[1 - _pid] == OWN) -> assert(false) }
    od
}

inline give_up_share() { d_step { owners--; is_free = owners == 0 } }

active [2] proctype kernel()
{
    byte self = _pid - 2;

    if
    :: /* munmap */
       entry[self] = ABSENT;
       STEP(flush_before_giving_up, cached[self] = false);
       give_up_share();
       cached[self] = false
    :: /* A write */
       if
       :: owners > 1 -> entry[self] = ABSENT; STEP(flush_before_copying, cached[self] = false); give_up_share()
       :: else -> entry[self] = OWN
       fi
    fi;
    timeout -> assert(is_free == (entry[0] == ABSENT && entry[1] == ABSENT))
}
