// Each thread has a slot: the number by which Linux names it, and which picks its stacks' addresses.
#pragma once

#include <array>
#include <span>

#include "base/list.h"
#include "base/result.h"
#include "kernel/cpu/locked.h"
#include "kernel/sched/job.h"

namespace nagi {
class LinkedTask;
}

namespace nagi::slots {

// An entry of the index by thread id.
struct Name {
    int id;
    unsigned slot;
    Link<Name> link;
};
using Names = List<Name, &Name::link>;

struct Slot {
    LinkedTask* task;          // It does not change while a name is in the index.
    std::array<Name, 2> names; // Its parent knows it by another id if they count in different namespaces.
};
static_assert(sizeof(Locked<Slot>) == 64, "cores that wake different threads share no line");

void set_up();
size_t count();

// A job's share of the slots is its share of the cores.
Result<unsigned> take(const Job& job);
void give(unsigned slot, const Job& job);
void fill(unsigned slot, LinkedTask* task);

// Enters the ids that Linux has given the slot's task so far. A new task and its parent each call it before
// they can tell anyone an id.
void index_ids(unsigned slot);

// For the two below, in which a task cannot end while the visitor runs.
Locked<Slot>* at(unsigned slot);
Locked<Names>& names_around(int id);

template <class Visit> void with_task(unsigned slot, Visit visit)
{
    if (Locked<Slot>* const found = at(slot)) {
        if (const auto held = found->lock(); held->task)
            visit(*held->task);
    }
}

// Offers the tasks that have the id, in any namespace, until the visitor accepts one. It may lock no slot.
template <class Accept> bool find_by_id(int id, Accept accept)
{
    const auto names = names_around(id).lock();
    for (const Name& name : *names) {
        if (name.id == id && accept(*at(name.slot)->unlocked().task))
            return true;
    }
    return false;
}

} // namespace nagi::slots
