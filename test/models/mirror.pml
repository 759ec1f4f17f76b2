/*
 * Threads fault on a mirrored page while Linux moves it or cleans it: linux-driver/memory/mirror*.c,
 * kernel/mm/mirror.cpp and MirroredBacking::fault(). Locks order all of it, so no store is buffered.
 *
 * Checked: outside a doubt the LWK never reaches a frame, or has a right, that Linux's own entry lacks, and
 * an answer is thrown away only if an invalidation overlapped its fault. Left out: the rest of the cluster,
 * the allocation of bitmaps, and keep_clean_pages_clean(), which only takes rights away.
 */
#include "step.pml"

#define THREADS 2
#define CHANGES 2

/* An entry is a frame and this bit, or 0. No frame is used twice. */
#define WRITABLE 8
#define frame_of(entry) ((entry) & 7)
#define is_within(entry, other) (!(entry) || (frame_of(entry) == frame_of(other) && (entry) <= (other)))

byte linux_frame = 1, linux_entry;
byte moving;                /* The entry that a migration has taken out. */
byte begun, ended, settled; /* Invalidations. The driver hears of an end after Linux has counted it. */
byte notifier_sequence;

bool mirror_lock, is_lent;
byte doubted; /* The entry as it was. */
byte driver_revocations;

bool pages_lock;
byte lwk_entry, lwk_revocations;
byte tlb; /* Of any core. */

/* The LWK */

inline install()
{
    STEP(install_under_lock, lock(pages_lock));
    if
    :: revocations != lwk_revocations ->
        assert(begun > ended_before);
        STEP(drop_stale_answer, lent = 0)
    :: else
    fi;
    atomic { WHEN(lent && (!lwk_entry || (lent & WRITABLE)), lwk_entry = lent) };
    STEP(install_under_lock, pages_lock = false)
}

inline revoke()
{
    lock(pages_lock);
    STEP(count_on_lwk, lwk_revocations++);
    WHEN(lwk_entry, STEP(remove_entry, lwk_entry = 0); STEP(flush_tlb, tlb = 0));
    pages_lock = false
}

active proctype hardware()
{
end:
    do
    :: d_step { lwk_entry && tlb != lwk_entry -> tlb = lwk_entry }
    :: d_step { !doubted && !is_within(tlb, linux_entry | moving) -> assert(false) }
    od
}

/* Linux */

/* mmu_interval_read_begin() waits for an invalidation that has reached this notifier. */
inline read_begin()
{
    sequence = notifier_sequence;
    STEP(wait_for_invalidation, ended >= sequence)
}

/* Leaves `lent` empty if it must be tried again. */
inline try_to_lend()
{
    read_begin();
    lent = linux_entry;
    if
    :: !lent || (wanted & ~lent) -> lent = 0
    :: else ->
        STEP(lend_under_lock, lock(mirror_lock));
        STEP(check_sequence, WHEN(sequence != notifier_sequence, lent = 0));
        WHEN(lent, STEP(note_as_lent, is_lent = true));
        revocations = driver_revocations;
        STEP(lend_under_lock, mirror_lock = false)
    fi;
    sequence = 0
}

/* A thread's fault, with its shadow's part in line: the thread does nothing else meanwhile. */
active [THREADS] proctype fault()
{
    byte wanted, lent, sequence, revocations, ended_before;

    atomic {
        ended_before = settled;
        if
        :: wanted = 0
        :: wanted = WRITABLE
        fi
    };
    do
    :: lent -> break
    :: else -> d_step { !moving -> linux_entry = linux_entry | linux_frame | wanted }; try_to_lend()
    od;
    install()
}

inline take_back()
{
    WHEN(is_lent, is_lent = false; revoke(); STEP(count_in_driver, driver_revocations++))
}

inline change_for_good()
{
    lock(mirror_lock);
    STEP(set_sequence, notifier_sequence = begun);
    take_back();
    mirror_lock = false;
    if
    :: d_step { linux_entry = 0; linux_frame++ } /* Truncation, or a move that someone has asked for */
    :: linux_entry = frame_of(linux_entry)       /* fork */
    fi;
    ended++
}

inline keep_house()
{
    lock(mirror_lock);
    d_step { notifier_sequence = begun; doubted = (is_lent -> linux_entry : 0); mirror_lock = false };
    if
    :: skip /* It concerns the original of a private copy. */
    :: linux_entry = 0 /* Reclaim */
    :: linux_entry = frame_of(linux_entry) /* Write-back */
    :: d_step { moving = linux_entry; linux_entry = 0 } /* Compaction */
    fi;
    ended++;

    lock(mirror_lock);
    if
    :: doubted && moving -> STEP(refuse_move, is_held = true)
    :: !moving && !is_within(doubted, linux_entry) -> is_changed = true
    :: else
    fi;
    STEP_OR(revoke_at_end, skip, is_changed = false);
    WHEN(is_changed, take_back());
    d_step { doubted = 0; is_changed = false; mirror_lock = false };

    d_step {
        WHEN(is_held, linux_entry = moving);
        WHEN(!linux_entry, linux_frame++);
        moving = 0;
        is_held = false
    }
}

active proctype memory_manager()
{
    bool is_held, is_changed;

    do
    :: begun < CHANGES ->
        begun++;
        if
        :: change_for_good()
        :: keep_house()
        fi;
        settled++
    :: else -> break
    od
}
