// Two cores and two tasks of the LWK's own classes. The first task has a shadow.
#pragma once

#include "kernel/link/linked_task.h"
#include "kernel/mm/memory_core.h"
#include "test/models/order/stage.h"

extern "C" {
#include "test/models/order/linux.h"
}

namespace nagi {

struct Actor final : LinkedTask {
    Actor(const Job& job, unsigned slot, const nagi_space_record& space) : LinkedTask(job, slot, 0, space) {}
    void leave_core(Core&, bool) override {}
    void destroy() override {}
};

// Each task runs on the core of its number.
struct Machine {
    Machine()
    {
        boot_record = &boot;
        boot.core_count = cores.size();
        job.cores.add(0);
        job.cores.add(1);
        for (unsigned index = 0; index < cores.size(); index++) {
            nagi_core_record& record = records[index];
            record.cpu = index;
            record.reflection = raw(physical(&record.channel));
            record.bell = raw(physical(&record.channel.to_linux));
            cores[index].enlist(index, record);
            cores[index].task = &tasks[index];
            cores[index].load_ = 1;
            tasks[index].place(job.cores, cores[index]);
            tasks[index].state_ = Task::State::Awake;
            tasks[index].on_core_ = true;
        }
        shadow = linux_set_up(&boot, records.data(), &tasks[0].mailbox_);
    }

    nagi_boot boot;
    std::array<nagi_core_record, 2> records;
    std::array<MemoryCore, 2> cores;
    Job job;
    nagi_space_record space;
    std::array<Actor, 2> tasks{{{job, 0, space}, {job, 1, space}}};
    void* shadow;
};

// All of the emulator's memory starts as zeros.
inline Machine& machine()
{
    static Machine only;
    return only;
}

inline void on_core(unsigned index, const char* name, void (*main)())
{
    stage_thread(name, main, static_cast<arch::CpuState*>(&machine().cores[index]));
}

inline void on_linux(const char* name, void (*main)()) { stage_thread(name, main, machine().shadow); }

} // namespace nagi
