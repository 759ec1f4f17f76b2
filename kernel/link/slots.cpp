#include "kernel/link/slots.h"

#include "kernel/hal/boot_memory.h"
#include "kernel/hal/context.h"

namespace nagi::slots {
namespace {

constexpr size_t memory_per_slot = 128 << 10;

struct Ledger {
    uint16_t* returned; // A stack, so that the same few slots stay warm in both kernels.
    size_t returned_count;
    std::array<uint16_t, NAGI_MAX_CPUS> taken_by_job;
};

constinit Locked<Ledger> ledger;
Locked<LinkedTask*>* tasks;
size_t total;
std::atomic<size_t> ever_taken;

} // namespace

void set_up()
{
    size_t memory = 0;
    for (const nagi_chunk& chunk : chunks())
        memory += chunk.size;
    total = std::min<size_t>(memory / memory_per_slot, NAGI_MAX_THREADS);
    tasks = direct<Locked<LinkedTask*>>(take_boot_memory(total * sizeof *tasks));
    ledger.lock()->returned = direct<uint16_t>(take_boot_memory(total * sizeof(uint16_t)));
    arch::Context::prepare_slots(total);
}

size_t count() { return total; }
std::span<Locked<LinkedTask*>> in_use() { return {tasks, ever_taken.load()}; }
void fill(unsigned slot, LinkedTask* task) { *tasks[slot].lock() = task; }

Result<unsigned> take(const Job& job)
{
    const auto books = ledger.lock();
    if (books->taken_by_job[job.index] >= total * job.cores.count() / boot_record->core_count ||
        (books->returned_count == 0 && ever_taken == total))
        return Errno::Again;
    books->taken_by_job[job.index]++;
    return books->returned_count > 0 ? books->returned[--books->returned_count] : ever_taken++;
}

void give(unsigned slot, const Job& job)
{
    const auto books = ledger.lock();
    books->taken_by_job[job.index]--;
    books->returned[books->returned_count++] = slot;
}

} // namespace nagi::slots
