#include "comm/llc/protocol/patterns.h"

#include <algorithm>

namespace nagi::llc {
namespace {

template <class Visit> void for_transfers(const Pattern& pattern, Visit visit)
{
    std::for_each(pattern.receives.begin(), pattern.receives.end(), visit);
    std::for_each(pattern.sends.begin(), pattern.sends.end(), visit);
}

} // namespace

Patterns::~Patterns()
{
    for (Pattern* const pattern : all_)
        delete pattern;
}

Pattern& Patterns::create(std::span<Transfer* const> transfers)
{
    auto pattern = std::make_unique<Pattern>();
    std::unordered_set<const Transfer*> seen;
    for (Transfer* const transfer : transfers) {
        if (!transfer || &transfer->owner != &transfers_ || !seen.insert(transfer).second)
            fail(EINVAL, "a pattern needs transfers of its own context, each of them once");
        (transfer->sends ? pattern->sends : pattern->receives).push_back(transfer);
    }
    plan(*pattern);
    all_.insert(pattern.get());
    for_transfers(*pattern, [](Transfer* transfer) { ++transfer->patterns; });
    return *pattern.release();
}

// Copying threads and queue pairs work side by side, so each kind has a plan of its own.
void Patterns::plan(Pattern& pattern)
{
    pattern.shares.assign(pattern.sends.size(), {});
    for (const bool remote : {false, true}) {
        std::vector<size_t> members, sizes;
        for (size_t index = 0; index < pattern.sends.size(); ++index)
            if (const Transfer& send = *pattern.sends[index];
                send.length > max_data && (send.other->remote != nullptr) == remote) {
                members.push_back(index);
                sizes.push_back(send.length);
            }
        if (members.empty())
            continue;
        auto shares = balance(sizes, mover_.engines_to(*pattern.sends[members.front()]->other));
        for (size_t member = 0; member < members.size(); ++member)
            pattern.shares[members[member]] = std::move(shares[member]);
    }
    pattern.planned_at = transfers_.resizes();
}

void Patterns::start(Pattern& pattern)
{
    for_transfers(pattern, [](const Transfer* transfer) {
        if (transfer->round)
            fail(EBUSY, "a transfer of the pattern is still under way");
    });
    if (pattern.planned_at != transfers_.resizes()) [[unlikely]]
        plan(pattern);
    pattern.round = {};
    for (Transfer* const receive : pattern.receives)
        transfers_.start_receive(*receive, pattern.round);
    for (auto shares = pattern.shares.begin(); Transfer* const send : pattern.sends)
        transfers_.start_send(*send, pattern.round, *shares++);
}

void Patterns::free(Pattern& pattern)
{
    if (pattern.round.running > 0)
        fail(EBUSY, "the pattern is under way");
    for_transfers(pattern, [](Transfer* transfer) { --transfer->patterns; });
    all_.erase(&pattern);
    delete &pattern;
}

} // namespace nagi::llc
