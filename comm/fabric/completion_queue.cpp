#include "comm/fabric/completion_queue.h"

#include <climits>

#include "comm/fabric/offer.h"

namespace nagi::fabric {
namespace {

// Each format adds fields to the one before it.
template <class Entry> void fill(Entry& entry, const Operation& operation)
{
    const llc_status& status = operation.status;
    entry.op_context = operation.context;
    if constexpr (requires { entry.flags; }) {
        entry.flags = (operation.flags & (FI_SEND | FI_RECV | FI_MSG | FI_TAGGED)) |
                      (status.tag & has_data_bit ? FI_REMOTE_CQ_DATA : 0);
        entry.len = std::min(status.size, operation.room);
    }
    if constexpr (requires { entry.data; }) {
        entry.buf = nullptr;
        entry.data = status.mark;
    }
    if constexpr (requires { entry.tag; })
        entry.tag = status.tag & tag_bits;
}

template <class Entry>
[[gnu::flatten]] ssize_t read_from(fid_cq* queue, void* entries, size_t room, fi_addr_t* sources)
{
    return answer(
        [&] { return CompletionQueue::of(queue).read(static_cast<Entry*>(entries), room, sources); });
}

// A provider may ignore the condition.
template <class Entry>
ssize_t wait_and_read_from(fid_cq* queue, void* entries, size_t room, fi_addr_t* sources, const void*,
                           int limit)
{
    return answer([&] {
        return CompletionQueue::of(queue).wait_and_read(static_cast<Entry*>(entries), room, sources, limit);
    });
}

template <class Entry>
fi_ops_cq queue_calls{
    .size = sizeof(fi_ops_cq),
    .read = [](fid_cq* queue, void* entries,
               size_t room) { return read_from<Entry>(queue, entries, room, nullptr); },
    .readfrom = read_from<Entry>,
    .readerr = [](fid_cq* queue, fi_cq_err_entry* entry, uint64_t) -> ssize_t {
        return CompletionQueue::of(queue).read_failure(*entry);
    },
    .sread =
        [](fid_cq* queue, void* entries, size_t room, const void* condition, int limit) {
            return wait_and_read_from<Entry>(queue, entries, room, nullptr, condition, limit);
        },
    .sreadfrom = wait_and_read_from<Entry>,
    .signal =
        [](fid_cq* queue) {
            CompletionQueue::of(queue).signal();
            return 0;
        },
    .strerror = [](fid_cq*, int error, const void*, char* text,
                   size_t room) { return describe_error(error, text, room); },
};

fi_ops_cq* calls_for(fi_cq_format format)
{
    switch (format) {
    case FI_CQ_FORMAT_CONTEXT:
        return &queue_calls<fi_cq_entry>;
    case FI_CQ_FORMAT_MSG:
        return &queue_calls<fi_cq_msg_entry>;
    case FI_CQ_FORMAT_DATA:
        return &queue_calls<fi_cq_data_entry>;
    case FI_CQ_FORMAT_TAGGED:
        return &queue_calls<fi_cq_tagged_entry>;
    default:
        refuse(FI_EINVAL, "the format of a completion queue is unknown");
    }
}

} // namespace

CompletionQueue::CompletionQueue(Domain& domain, fi_cq_attr& attributes)
    : Reporter(domain, attributes.wait_obj)
{
    require(within(attributes.flags, FI_AFFINITY), FI_EBADFLAGS, "a flag of fi_cq_open is not supported");
    if (attributes.format == FI_CQ_FORMAT_UNSPEC)
        attributes.format = FI_CQ_FORMAT_CONTEXT;
    ops = calls_for(attributes.format);
}

CompletionQueue::~CompletionQueue()
{
    const auto guard = domain().lock();
    while (first_)
        pop();
}

void CompletionQueue::pop()
{
    Operation& operation = *std::exchange(first_, first_->next);
    if (!first_)
        end_ = &first_;
    domain().operations().give_back(operation);
}

template <class Entry> int CompletionQueue::read(Entry* entries, size_t room, fi_addr_t* sources)
{
    const auto guard = domain().lock_for_transfer();
    collect();
    if (!first_)
        return -FI_EAGAIN;
    if (first_->status.result)
        return -FI_EAVAIL;
    const int most = static_cast<int>(std::min<size_t>(room, INT_MAX));
    int count = 0;
    for (; count < most && first_ && !first_->status.result; ++count) {
        fill(entries[count], *first_);
        if (sources)
            sources[count] = first_->source;
        pop();
    }
    return count;
}

template <class Entry>
int CompletionQueue::wait_and_read(Entry* entries, size_t room, fi_addr_t* sources, int milliseconds)
{
    const unsigned seen = signals_seen_;
    int result = -FI_EAGAIN;
    wait_until(milliseconds, [&] {
        result = read(entries, room, sources);
        return result != -FI_EAGAIN || signals_ != seen;
    });
    if (const unsigned signals = signals_; result == -FI_EAGAIN)
        signals_seen_ = signals;
    return result;
}

int CompletionQueue::read_failure(fi_cq_err_entry& entry)
{
    const auto guard = domain().lock_for_transfer();
    if (!first_ || !first_->status.result)
        return -FI_EAGAIN;
    fill(entry, *first_);
    entry.olen = first_->status.size - entry.len;
    entry.err = entry.prov_errno = code_of(first_->status.result);
    if (entry.err_data_size == 0)
        entry.err_data = nullptr;
    entry.err_data_size = 0;
    pop();
    return 1;
}

} // namespace nagi::fabric
