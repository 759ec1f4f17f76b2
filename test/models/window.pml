/*
 * The LWK takes a page away while the program uses it and Linux faults on it through the window:
 * kernel/mm/pages.cpp and window.cpp, arch/x86_64/driver/processor.c, and window.c, window_fault.c and
 * quarantine.c in linux-driver/memory. Locks and locked instructions order all of it, so no store is buffered.
 *
 * Checked: no one walks, maps or uses a free frame, the window does not show a page once its removal has
 * returned, and each removed frame is freed once. Left out: large pages and mremap. fork.pml has
 * sharing.
 */
#include "step.pml"

#define FAULTS 2

/* Frames. None is used again, so a late use always finds it free. */
#define TABLE 1
#define OLD_PAGE 2
#define NEW_PAGE 3

/* An entry is a frame and these bits. */
#define SEEN 4
#define ACCESSED 8
#define frame_of(entry) ((entry) & 3)

#define UPPER 0 /* The slot that points to TABLE. */
#define LEAF 1  /* The slot in TABLE. */
byte slot[2];

bool is_free[4], in_quarantine[4];
byte references[4]; /* Beyond the partition's own. */
bool has_region = true, pages_lock;
byte tlb, window, window_readers;

inline give(frame) { d_step { assert(!is_free[frame]); is_free[frame] = true } }

/* The LWK */

/* Pages::resolve(), for the program's fault or for the order NAGI_BACK_PAGE. */
inline back_page()
{
    atomic {
        !pages_lock;
        WHEN(has_region, slot[LEAF] = (slot[LEAF] -> slot[LEAF] : NEW_PAGE) | ACCESSED)
    }
}

active proctype program()
{
end:
    do
    :: d_step { !tlb && slot[UPPER] && slot[LEAF] -> slot[LEAF] = slot[LEAF] | ACCESSED; tlb = frame_of(slot[LEAF]) }
    :: atomic { !tlb && !slot[LEAF] && has_region && !pages_lock -> back_page() }
    :: d_step { tlb && is_free[tlb] -> assert(false) }
    od
}

inline take_out(level)
{
    STEP_OR(exchange_entry, d_step { removed[level] = slot[level]; slot[level] = 0 },
            removed[level] = slot[level]; slot[level] = 0)
}

inline drop_untouched()
{
    entry = slot[LEAF];
    if
    :: entry & (SEEN | ACCESSED)
    :: else ->
        STEP_OR(compare_before_dropping, atomic { WHEN(slot[LEAF] == entry, slot[LEAF] = 0; removed[LEAF] = entry) },
                slot[LEAF] = 0; removed[LEAF] = entry)
    fi
}

inline give_if_unseen(level) { WHEN(removed[level] && !(removed[level] & SEEN), give(frame_of(removed[level]))) }

/* Linux */

inline sort(frame)
{
    if
    :: references[frame] > 0 -> STEP_OR(quarantine_held_page, in_quarantine[frame] = true, give(frame))
    :: else -> give(frame)
    fi
}

inline withdraw()
{
    STEP(wait_for_faults, window_readers == 0);
    STEP_OR(unmap_from_window, atomic { entry = window; window = 0 }; WHEN(entry, references[entry]--), skip);
    WHEN(removed[LEAF] & SEEN, sort(OLD_PAGE));
    WHEN(removed[UPPER] & SEEN, sort(TABLE))
}

/* Leaves the entry's frame, or 0, in `found`. */
inline mark_seen(level)
{
    found = slot[level];
    do
    :: !found || (found & SEEN) -> break
    :: else ->
        STEP_OR(compare_before_marking,
                atomic { if :: slot[level] == found -> slot[level] = found | SEEN; break :: else -> found = slot[level] fi },
                slot[level] = found | SEEN; break)
    od;
    found = frame_of(found)
}

inline insert()
{
    window_readers++;
    STEP_OR(mark_table, mark_seen(UPPER), found = frame_of(slot[UPPER]));
    if
    :: found ->
        STEP_OR(mark_page, mark_seen(LEAF), found = frame_of(slot[LEAF]));
        assert(!is_free[TABLE])
    :: else
    fi;
    STEP_OR(insert_under_lock, skip, window_readers--);
    atomic { WHEN(found && !window, assert(!is_free[found]); window = found; references[found]++) };
    STEP(insert_under_lock, window_readers--)
}

/* Direct I/O: it faults until the page is there, pins it, and uses it at some later time. */
proctype shadow()
{
    byte found;

    do
    :: atomic { window -> found = window; references[found]++ };
       atomic { assert(!is_free[found]); references[found]-- };
       break
    :: !window ->
       insert();
       if
       :: found -> found = 0
       :: else -> back_page(); WHEN(!has_region, break)
       fi
    od
}

active proctype quarantine()
{
end:
    do
    :: atomic { in_quarantine[OLD_PAGE] -> STEP(wait_in_quarantine, references[OLD_PAGE] == 0) };
       in_quarantine[OLD_PAGE] = false;
       give(OLD_PAGE)
    od
}

init
{
    byte removed[2], entry;

    atomic {
        slot[UPPER] = TABLE;
        slot[LEAF] = OLD_PAGE;
        for (entry : 1 .. FAULTS) { run shadow() }
    };

    lock(pages_lock);
    if
    :: has_region = false; take_out(LEAF); take_out(UPPER) /* munmap */
    :: take_out(LEAF)                                      /* MADV_DONTNEED */
    :: drop_untouched()                                    /* A shortage */
    fi;
    WHEN(removed[UPPER] || (removed[LEAF] & ACCESSED), STEP(flush_tlb, tlb = 0));
    give_if_unseen(LEAF);
    give_if_unseen(UPPER);
    pages_lock = false;
    WHEN((removed[LEAF] | removed[UPPER]) & SEEN, withdraw());

    assert(!removed[LEAF] || window != OLD_PAGE);
    timeout -> assert(is_free[OLD_PAGE] == (removed[LEAF] != 0) && is_free[TABLE] == (removed[UPPER] != 0))
}
