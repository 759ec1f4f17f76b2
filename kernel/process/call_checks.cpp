#include "kernel/process/call_checks.h"

#include "base/bpf.h"

namespace nagi {
namespace {

constinit std::array<std::atomic<size_t>, NAGI_MAX_CPUS> bytes_by_job;

} // namespace

Result<Filter::Held> Filter::read(const Job& job, UserPtr<const sock_filter> program, size_t length,
                                  Filter* previous)
{
    Held filter(TRY(create_in_frame<Filter>(job.index, length)));
    const size_t share = frames::total_bytes() / 32 / boot_record->core_count * job.cores.count();
    if ((bytes_by_job[job.index] += filter->bytes()) > share)
        return Errno::NoMemory;
    for (size_t at = 0; at < length; at++) {
        const sock_filter step = TRY((program + at).read());
        *TRY(filter->program_.make(at)) = step;
        filter->is_whole_in_linux &= !bpf::reads_instruction_pointer(step);
    }
    filter->previous_ = previous ? with_handle(previous->hold()) : nullptr;
    return filter;
}

uint64_t Filter::hold()
{
    holders_++;
    return reinterpret_cast<uint64_t>(this);
}

void Filter::release(Filter* filter)
{
    while (filter && --filter->holders_ == 0) {
        bytes_by_job[filter->job_] -= filter->bytes();
        destroy_in_frame(*std::exchange(filter, filter->previous_));
    }
}

// The harshest action wins, and among equals the newest.
Filter::Verdict Filter::judge(const seccomp_data& call) const
{
    const auto harshness = [](uint32_t value) {
        return -int64_t{static_cast<int32_t>(value & SECCOMP_RET_ACTION_FULL)};
    };
    bpf::Machine machine(call);
    Verdict verdict{SECCOMP_RET_ALLOW, true};
    for (const Filter* filter = this; filter; filter = filter->previous_) {
        if (const uint32_t value = machine.run(filter->program_, filter->length_);
            harshness(value) > harshness(verdict.value))
            verdict = {value, filter->is_whole_in_linux};
    }
    return verdict;
}

bool Filter::includes(const Filter* other) const
{
    const Filter* filter = this;
    while (filter && filter != other)
        filter = filter->previous_;
    return filter == other;
}

void CallChecks::add(Filter* filter)
{
    if (!filter)
        return;
    filter->hold();
    Filter::release(filter_.exchange(filter));
    close();
}

void CallChecks::inherit(const CallChecks& parent) { add(parent.filter()); }

void CallChecks::make_strict()
{
    is_strict_ = true;
    close();
}

void CallChecks::set_traced(bool is_traced)
{
    // Either we find a filter that a sibling adds meanwhile, or it closes after us.
    std::atomic_ref(open_below_).exchange(NAGI_SYSCALL_SLOTS);
    if (is_traced || is_strict_ || dispatch_ || filter_)
        close();
}

void CallChecks::set_dispatch(std::optional<Dispatch> dispatch)
{
    dispatch_ = dispatch;
    close();
}

} // namespace nagi
