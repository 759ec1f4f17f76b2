#include "comm/fabric/event_queue.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace nagi::fabric {
namespace {

fi_ops_eq event_calls{
    .size = sizeof(fi_ops_eq),
    .read = [](fid_eq* queue, uint32_t* kind, void* to, size_t room, uint64_t flags) -> ssize_t {
        return answer([&] { return EventQueue::of(queue).read(kind, to, room, flags); });
    },
    .readerr = [](fid_eq*, fi_eq_err_entry*, uint64_t) -> ssize_t { return -FI_EAGAIN; },
    .write = [](fid_eq* queue, uint32_t kind, const void* from, size_t size, uint64_t) -> ssize_t {
        return answer([&] { return EventQueue::of(queue).write(kind, from, size); });
    },
    .sread = [](fid_eq* queue, uint32_t* kind, void* to, size_t room, int limit, uint64_t flags) -> ssize_t {
        return answer([&] { return EventQueue::of(queue).wait_and_read(kind, to, room, limit, flags); });
    },
    .strerror = [](fid_eq*, int error, const void*, char* text,
                   size_t room) { return describe_error(error, text, room); },
};

} // namespace

EventQueue::EventQueue(Fabric& fabric, const fi_eq_attr& attributes) : fabric_(fabric)
{
    ops = &event_calls;
    const fi_wait_obj way = attributes.wait_obj;
    if (way == FI_WAIT_NONE)
        return;
    require(way == FI_WAIT_UNSPEC || way == FI_WAIT_FD || way == FI_WAIT_YIELD, FI_ENOSYS,
            "an event queue waits on a file");
    filled_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    require(filled_ >= 0, errno, "cannot make the file of an event queue");
}

EventQueue::~EventQueue()
{
    if (filled_ >= 0)
        ::close(filled_);
}

void EventQueue::control(int command, void* argument)
{
    require(command == FI_GETWAIT || command == FI_GETWAITOBJ, FI_ENOSYS,
            "an event queue has no such control");
    require(filled_ >= 0, FI_ENODATA, "the event queue was opened with FI_WAIT_NONE");
    if (command == FI_GETWAIT)
        *static_cast<int*>(argument) = filled_;
    else
        *static_cast<fi_wait_obj*>(argument) = FI_WAIT_FD;
}

bool EventQueue::is_empty()
{
    const std::lock_guard guard(lock_);
    return events_.empty();
}

int EventQueue::write(uint32_t kind, const void* from, size_t size)
{
    require(size <= INT_MAX, FI_EINVAL, "an event is too large");
    const auto* bytes = static_cast<const char*>(from);
    const std::lock_guard guard(lock_);
    events_.push_back({kind, {bytes, bytes + size}});
    if (filled_ >= 0)
        eventfd_write(filled_, 1);
    return static_cast<int>(size);
}

int EventQueue::read(uint32_t* kind, void* to, size_t room, uint64_t flags)
{
    const std::lock_guard guard(lock_);
    if (events_.empty())
        return -FI_EAGAIN;
    const Event& event = events_.front();
    const size_t size = event.bytes.size();
    require(size <= room, FI_ETOOSMALL, "the next event is larger than the buffer");
    *kind = event.kind;
    std::ranges::copy(event.bytes, static_cast<char*>(to));
    if (!(flags & FI_PEEK)) {
        events_.pop_front();
        if (eventfd_t one; filled_ >= 0)
            eventfd_read(filled_, &one);
    }
    return static_cast<int>(size);
}

int EventQueue::wait_and_read(uint32_t* kind, void* to, size_t room, int milliseconds, uint64_t flags)
{
    require(filled_ >= 0, FI_EINVAL, "the event queue was opened with FI_WAIT_NONE");
    pollfd watch{filled_, POLLIN, 0};
    poll(&watch, 1, milliseconds);
    return read(kind, to, room, flags);
}

} // namespace nagi::fabric
