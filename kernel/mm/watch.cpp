#include "kernel/mm/watch.h"

#include "kernel/offload/offload.h"

namespace nagi::watch {

static_assert(static_cast<int>(Errno::Watched) == NAGI_NEEDS_WATCHER);

Result<void> await_page(Thread& self, UserAddr address, Access access, Origin origin)
{
    const auto fault = self.space().pages.share()->user_fault(address, access);
    if (!fault)
        return {};
    self.mailbox.payload.user_fault = *fault;
    self.mailbox.payload.user_fault.is_in_call = origin == Origin::Call;
    return offload::ask(self, NAGI_AWAIT_PAGE).error();
}

void post(Thread& self, uint64_t watchers, Event event, Range range, UserAddr new_start)
{
    auto posted = offload::ask(
        self, NAGI_POST_EVENT,
        {watchers, static_cast<uint64_t>(event), raw(range.start), raw(range.end), raw(new_start)});
    self.has_posted_events |= posted && posted.take() != 0;
    self.request_work();
}

void await_readers(Thread& self)
{
    self.has_posted_events = false;
    std::ignore = offload::ask(self, NAGI_AWAIT_READERS);
}

} // namespace nagi::watch
