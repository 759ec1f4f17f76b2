#include "comm/llc/verbs/trial.h"

#include "comm/llc/support/card.h"
#include "comm/llc/support/spin.h"

namespace nagi::llc {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Sample = std::array<std::byte, HostBuffer::slots_for_lane * sizeof(HostBuffer::Slot)>;

// A queue pair that is its own peer. It writes to the host's memory, so only the source of the data differs.
class Loopback {
public:
    explicit Loopback(Adapter& adapter)
        : source_region_(open_to(adapter, *source_)), sink_region_(open_to(adapter, *sink_)),
          completions_(adapter.make_completions(HostBuffer::slots_for_lane)),
          queue_(adapter.make_queue_apart(HostBuffer::slots_for_lane, *completions_))
    {
        adapter.connect(*queue_, adapter.terminal(*queue_));
    }

    Clock::duration send_directly(size_t size)
    {
        const Clock::time_point start = Clock::now();
        post(source_->data(), size, source_region_->lkey);
        return await_all() - start;
    }

    Clock::duration send_through(std::span<HostBuffer::Slot> slots, uint32_t key, size_t size)
    {
        const Clock::time_point start = Clock::now();
        auto slot = slots.begin();
        for (size_t done = 0; done < size; done += slot++->size()) {
            const Bytes piece = Bytes(*source_).subspan(done, std::min(slot->size(), size - done));
            copy_to_host(slot->data(), piece);
            post(slot->data(), piece.size(), key);
        }
        return await_all() - start;
    }

private:
    // For writing, or else its pages might all be the one of zeros.
    static MemoryRegion open_to(Adapter& adapter, Sample& memory)
    {
        MemoryRegion region(ibv_reg_mr(adapter.domain(), memory.data(), memory.size(),
                                       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
        check(region != nullptr, "register memory for a trial");
        return region;
    }

    void post(const std::byte* from, size_t size, uint32_t key)
    {
        ibv_sge part{address_of(from), static_cast<uint32_t>(size), key};
        ibv_send_wr request{}, *refused = nullptr;
        request.opcode = IBV_WR_RDMA_WRITE;
        request.sg_list = &part;
        request.num_sge = 1;
        request.wr.rdma = {address_of(sink_.get()), sink_region_->rkey};
        check_code(ibv_post_send(queue_.get(), &request, &refused), "post a trial");
        ++posted_;
    }

    Clock::time_point await_all()
    {
        for (const Clock::time_point limit = Clock::now() + 5s; posted_ > 0; --posted_) {
            ibv_wc completion{};
            int found = 0;
            spin_until([&] {
                found = ibv_poll_cq(completions_.get(), 1, &completion);
                return found != 0 || Clock::now() > limit;
            });
            if (found != 1 || completion.status != IBV_WC_SUCCESS)
                fail(found == 0 ? ETIMEDOUT : EIO, "an adapter does not send to itself");
        }
        return Clock::now();
    }

    Mapped<Sample> source_ = map_object<Sample>(MAP_PRIVATE | MAP_ANONYMOUS);
    Mapped<Sample> sink_ = map_object<Sample>(MAP_SHARED | MAP_ANONYMOUS);
    MemoryRegion source_region_, sink_region_;
    CompletionQueue completions_;
    QueuePair queue_;
    unsigned posted_ = 0;
};

} // namespace

// The best of several rounds counts, since the first has page faults and any may be disturbed.
std::vector<Timing> time_sends(Adapter& adapter, std::span<HostBuffer::Slot> slots, const Pin& pin)
{
    constexpr unsigned least_rounds = 2, most_rounds = 8;
    std::vector<Timing> timings{{max_data}, {16 << 10}, {64 << 10}, {sizeof(Sample)}};
    Loopback loopback(adapter);
    const Clock::time_point enough = Clock::now() + 10ms;
    for (unsigned round = 0; round < (Clock::now() < enough ? most_rounds : least_rounds); ++round)
        for (auto& [size, direct, buffered] : timings) {
            direct = std::min(direct, loopback.send_directly(size));
            buffered = std::min(buffered, loopback.send_through(slots, pin.local_key(adapter.index()), size));
        }
    return timings;
}

} // namespace nagi::llc
