// Settings of a process that Linux keeps, and that the LWK must know of.
#include <linux/personality.h>
#include <linux/prctl.h>

#include "kernel/hal/processor.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

// The driver gives the thread its restrictions with the answer.
Result<long> restrict_thread(Thread& self)
{
    self.request_work();
    return forward(self);
}

Result<long> deny_new_code(Thread& self, uint64_t flags)
{
    constexpr uint64_t refuse = 1, not_for_children = 2;
    const auto held = TRY(self.space().layout.lock(self));
    TRY(forward(self));
    self.space().plan.denies_new_code = (flags & refuse) != 0;
    self.space().plan.child_may_have_new_code = (flags & not_for_children) != 0;
    return 0;
}

Result<long> disable_large_pages(Thread& self, bool disable)
{
    TRY(forward(self));
    const auto pages = self.space().pages.lock();
    pages->small_pages_only = disable;
    if (disable)
        pages->drop_untouched(all_addresses);
    return 0;
}

// Of the bounds that this sets, only the heap's are more than a label.
Result<long> describe_layout(Thread& self, uint64_t what, UserAddr value)
{
    const auto held = TRY(self.space().layout.lock(self));
    TRY(forward(self));
    Program::Copy& own = self.program().copy_of(self);
    Range heap{what == PR_SET_MM_START_BRK ? value : own.heap_start,
               what == PR_SET_MM_BRK ? value : own.heap_end};
    if (what == PR_SET_MM_MAP) {
        const prctl_mm_map map = TRY(UserPtr<const prctl_mm_map>(value).read());
        heap = {UserAddr{map.start_brk}, UserAddr{map.brk}};
    }
    const Range bounds = self.space().pages.unlocked().bounds;
    if (bounds.contains(heap.start) && bounds.contains(heap.end) && heap.start <= heap.end) {
        own.heap_start = align_down(heap.start);
        own.heap_end = heap.end;
    }
    return 0;
}

} // namespace

Result<long> sys_prctl(Thread& self, int option, uint64_t first, uint64_t second)
{
    // These are newer than the headers.
    constexpr int deny_write_and_execute = 65, first_for_shadow_stack = 74, last_for_shadow_stack = 76;
    switch (option) {
    case PR_SET_SECCOMP:
        if (first == SECCOMP_MODE_FILTER)
            return sys_seccomp(self, SECCOMP_SET_MODE_FILTER, 0, UserAddr{second});
        return first == SECCOMP_MODE_STRICT ? sys_seccomp(self, SECCOMP_SET_MODE_STRICT, 0, {})
                                            : Errno::Invalid;
    case PR_SET_SYSCALL_USER_DISPATCH:
        return set_user_dispatch(self);
    case deny_write_and_execute:
        return deny_new_code(self, first);
    case PR_SET_VMA:
        return name_regions(self);
    case PR_SET_MM:
        return describe_layout(self, first, UserAddr{second});
    case PR_SET_SPECULATION_CTRL:
        if (first == PR_SPEC_STORE_BYPASS && second != PR_SPEC_ENABLE &&
            !arch::can_restrict(NAGI_NO_STORE_BYPASS))
            return Errno::NoSuchThing;
        return restrict_thread(self);
    case PR_SET_TSC:
    case PR_SVE_SET_VL:
    case PR_PAC_RESET_KEYS:
    case PR_PAC_SET_ENABLED_KEYS:
        return restrict_thread(self);

    // The LWK offers no memory tags, matrix registers or shadow stacks, whatever Linux has.
    case PR_SET_TAGGED_ADDR_CTRL:
        return first & ~PR_TAGGED_ADDR_ENABLE ? Errno::Invalid : restrict_thread(self);
    case PR_SME_SET_VL:
    case PR_SME_GET_VL:
    case first_for_shadow_stack ... last_for_shadow_stack:
        return Errno::Invalid;

    case PR_GET_TID_ADDRESS:
        TRY(UserPtr<UserAddr>(UserAddr{first}).write(self.tid_to_clear));
        return 0;
    case PR_SET_DUMPABLE:
    case PR_SET_PTRACER:
        return forward_credentials(self);
    case PR_SET_THP_DISABLE:
        return disable_large_pages(self, first != 0);
    default:
        return forward(self);
    }
}

Result<long> sys_personality(Thread& self, uint32_t wanted)
{
    const auto held = TRY(self.space().layout.lock(self));
    const long old = TRY(forward(self));
    if (wanted != ~uint32_t{0})
        self.space().plan.reading_implies_code = (wanted & READ_IMPLIES_EXEC) != 0;
    return old;
}

} // namespace nagi
