#include "comm/prdma/lanes/slot.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace prdma {

struct Pattern {
    std::vector<Slot*> slots;
    llc_pattern* handle = nullptr;
};

namespace {

using namespace std::chrono_literals;

// For a program that starts its requests in ever new groups.
constexpr size_t most_patterns_of_slot = 8;

// Programs count on MPI to buffer small sends. Its limit is a setting, so in the end any size is buffered
// here.
constexpr size_t usual_eager_limit = 64 << 10;
constexpr auto patience_for_small = 20us;
constexpr auto patience_for_large = 1s;

auto& discarded = lasting<std::vector<std::unique_ptr<Slot>>>();

} // namespace

void Slot::bind(void* buffer, size_t size, uint32_t mark)
{
    const bool is_new = !transfer_;
    if (is_new)
        must(direction_ == Direction::Out ? llc_declare_send(llc, peer_, tag_, buffer, size, &transfer_)
                                          : llc_declare_receive(llc, peer_, tag_, buffer, size, &transfer_),
             "declare a transfer");
    if (!is_new || mark != 0)
        must(llc_transfer_change(llc, transfer_, buffer, size, mark), "change a transfer");
    if (buffer != copy_.data())
        copy_ = Bytes();
    buffer_ = buffer;
    size_ = size;
    mark_ = mark;
}

void Slot::start_with_copy(Bytes bytes)
{
    copy_ = std::move(bytes);
    start(copy_.data(), copy_.size());
    launch();
}

Pattern& Slot::make_pattern()
{
    if (const auto& known = batch.front()->patterns_; known.size() >= most_patterns_of_slot)
        drop(*known.front());
    const auto pattern = std::make_shared<Pattern>(batch);
    std::vector<llc_transfer*> transfers;
    for (Slot* const slot : batch) {
        transfers.push_back(slot->transfer_);
        slot->patterns_.push_back(pattern);
    }
    must(llc_pattern_create(llc, transfers.data(), transfers.size(), &pattern->handle), "make a pattern");
    return *pattern;
}

bool Slot::drop(Pattern& pattern)
{
    if (llc_pattern_free(llc, pattern.handle) == -EBUSY)
        return false;
    // The pattern goes with the last reference to it.
    for (Slot* const slot : std::exchange(pattern.slots, {}))
        std::erase_if(slot->patterns_, [gone = &pattern](const auto& its) { return its.get() == gone; });
    return true;
}

void Slot::launch_batch()
{
    const auto& known = batch.front()->patterns_;
    const auto found =
        std::ranges::find_if(known, [](const auto& pattern) { return pattern->slots == batch; });
    const Pattern& pattern = found != known.end() ? **found : make_pattern();
    batch.clear();
    must(llc_pattern_start(llc, pattern.handle), "start a pattern");
}

void Slot::check(int result) const
{
    // A receiver frees its end only once it has all that was sent.
    if (result != -EMSGSIZE && !(result == -ECONNRESET && direction_ == Direction::Out))
        fail("move a message", result);
}

void Slot::wait()
{
    for (Spinner spinner; !is_idle();)
        spinner.pause();
}

// Returns whether it was in time.
bool Slot::cancel()
{
    launch();
    llc_transfer_cancel(llc, transfer_);
    int result = 0;
    for (Spinner spinner; (result = llc_transfer_status(transfer_, nullptr)) == LLC_PENDING;)
        spinner.pause();
    return result == -ECANCELED;
}

Request& Slot::take_back()
{
    cancel();
    busy_ = false;
    request_->unwatch();
    return *std::exchange(request_, nullptr);
}

void Slot::let_go()
{
    if (!cancel())
        return wait();
    const auto* const bytes = static_cast<const std::byte*>(buffer_);
    start_with_copy({bytes, bytes + size_});
    end_request();
}

bool Slot::let_go_if_overdue()
{
    const Clock::time_point now = Clock::now();
    if (awaited_since_ == Clock::time_point{})
        awaited_since_ = now;
    if (now - awaited_since_ < (size_ <= usual_eager_limit ? patience_for_small : patience_for_large))
        return false;
    let_go();
    return true;
}

bool Slot::release()
{
    while (!patterns_.empty())
        if (!drop(*patterns_.back()))
            return false;
    return !transfer_ || llc_transfer_free(llc, transfer_) != -EBUSY;
}

void Slot::discard(std::unique_ptr<Slot> slot)
{
    discarded.push_back(std::move(slot));
    std::erase_if(discarded, [](const auto& old) { return old->release(); });
}

SlotRing::~SlotRing()
{
    for (auto& slot : slots_)
        Slot::discard(std::move(slot));
}

void SlotRing::fill(uint32_t count, Slot::Direction direction, int peer, uint64_t tag)
{
    while (size() < count)
        slots_.push_back(std::make_unique<Slot>(direction, peer, tag));
    for (uint32_t index = 0; index < count; index++)
        slots_[index]->successor_ = slots_[(index + 1) % count].get();
    next_ = slots_.front().get();
}

bool SlotRing::is_idle() const { return std::ranges::all_of(slots_, &Slot::is_idle); }

} // namespace prdma
