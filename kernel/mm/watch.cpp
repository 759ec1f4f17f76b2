#include "kernel/mm/watch.h"

namespace nagi::watch {

static_assert(static_cast<int>(Errno::Watched) == NAGI_NEEDS_WATCHER);

Result<void> await_page(MemoryTask& self, UserAddr address, Access access, Origin origin)
{
    auto fault = self.space().pages.share()->user_fault(address, access);
    if (!fault)
        return {};
    fault->is_in_call = origin == Origin::Call;
    return self.await_page(*fault);
}

void post(MemoryTask& self, uint64_t watchers, Event event, Range range, UserAddr new_start)
{
    auto posted = self.ask(NAGI_POST_EVENT, {watchers, static_cast<uint64_t>(event), raw(range.start),
                                             raw(range.end), raw(new_start)});
    self.has_posted_events |= posted && posted.take() != 0;
    self.request_work();
}

void await_readers(MemoryTask& self)
{
    self.has_posted_events = false;
    std::ignore = self.ask(NAGI_AWAIT_READERS);
}

} // namespace nagi::watch
