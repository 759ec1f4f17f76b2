#include "kernel/link/slots.h"

#include "kernel/hal/boot_memory.h"
#include "kernel/hal/context.h"
#include "kernel/link/linked_task.h"

namespace nagi::slots {
namespace {

constexpr size_t memory_per_slot = std::max<size_t>(128 << 10, 8 * page_size); // As on Linux.

struct Ledger {
    uint16_t* returned; // A stack, so that the same few slots stay warm in both kernels.
    size_t returned_count, ever_taken;
    std::array<uint16_t, NAGI_MAX_CPUS> taken_by_job;
};

constinit Locked<Ledger> ledger;
Locked<Slot>* table;
size_t total;
std::span<Locked<Names>> by_id;

} // namespace

void set_up()
{
    size_t memory = 0;
    for (const nagi_chunk& chunk : chunks())
        memory += chunk.size;
    total = std::min<size_t>(memory / memory_per_slot, NAGI_MAX_THREADS);
    table = direct<Locked<Slot>>(take_boot_memory(total * sizeof *table));
    const size_t lists = total / 2 + 1; // Linux gives out ids in turn, so they spread evenly.
    by_id = {direct<Locked<Names>>(take_boot_memory(lists * sizeof(Locked<Names>))), lists};
    ledger.lock()->returned = direct<uint16_t>(take_boot_memory(total * sizeof(uint16_t)));
    arch::Context::prepare_slots(total);
}

size_t count() { return total; }
Locked<Slot>* at(unsigned slot) { return slot < total ? &table[slot] : nullptr; }
Locked<Names>& names_around(int id) { return by_id[static_cast<unsigned>(id) % by_id.size()]; }

void fill(unsigned slot, LinkedTask* task)
{
    const auto held = table[slot].lock();
    for (Name& name : held->names) {
        if (name.id != 0)
            names_around(name.id).lock()->remove(name);
    }
    *held = {task, {}};
}

void index_ids(unsigned slot)
{
    const auto held = table[slot].lock();
    if (!held->task)
        return;
    auto& [first, second] = held->names;
    for (const int id : {held->task->tid(), held->task->tid_known_to_parent()}) {
        if (id == 0 || id == first.id || second.id != 0)
            continue;
        Name& name = first.id == 0 ? first : second;
        name = {id, slot, {}};
        names_around(id).lock()->push_front(name);
    }
}

Result<unsigned> take(const Job& job)
{
    const auto books = ledger.lock();
    if (books->taken_by_job[job.index] >= total * job.cores.count() / boot_record->core_count ||
        (books->returned_count == 0 && books->ever_taken == total))
        return Errno::Again;
    books->taken_by_job[job.index]++;
    return books->returned_count > 0 ? books->returned[--books->returned_count] : books->ever_taken++;
}

void give(unsigned slot, const Job& job)
{
    const auto books = ledger.lock();
    books->taken_by_job[job.index]--;
    books->returned[books->returned_count++] = slot;
}

} // namespace nagi::slots
