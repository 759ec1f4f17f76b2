#include "kernel/process/start.h"

#include <asm/unistd.h>

#include "kernel/link/slots.h"
#include "kernel/mm/layout.h"
#include "kernel/mm/linux_policy.h"
#include "kernel/mm/window.h"
#include "kernel/process/copies.h"
#include "kernel/process/program.h"

namespace nagi {
namespace {

constexpr uint32_t flags_of_a_segment =
    NAGI_REGION_MIRROR | NAGI_REGION_SHARED | NAGI_REGION_STACK | NAGI_REGION_GROWS_DOWN | NAGI_REGION_VDSO;
constexpr size_t largest_step = size_t{1} << 40;

Result<void> load_segment(Thread& self, const nagi_segment& segment)
{
    const Range range{UserAddr{segment.start}, UserAddr{segment.end}};
    if (range.empty() || !is_aligned(range.start) || !is_aligned(range.end) ||
        !self.space().pages.unlocked().bounds.contains(range))
        return Errno::Invalid;
    const Attributes attributes = self.space().attributes(
        {segment.rights & (Rights::all | arch::further_rights())}, segment.flags & flags_of_a_segment);
    if (attributes.has(NAGI_REGION_SHARED) && attributes.has_frames())
        return Errno::Invalid;
    TRY(layout::check_limits(self, range, attributes));
    while (!self.space().pages.lock()->regions.reserve() && frames::free_bytes(frames::nodes()) == 0) {
        if (!reclaim_untouched_pages() && !TRY(self.ask(NAGI_SHORTAGE)))
            break;
    }
    if (attributes.is_stack())
        TRY(window::make_room_for_stack(self, range));
    TRY(layout::map(self, range, attributes));
    if (attributes.is_stack())
        std::ignore = populate(self, range, Pages::Need::Spare);
    else
        attributes.backing->back_ahead(self, range, attributes);
    return {};
}

Result<void> load_segments(Thread& self, const nagi_image& image)
{
    AddressSpace& space = self.space();
    const Range bounds = space.pages.unlocked().bounds;
    const UserAddr top{image.mapping_top};
    if (image.count > NAGI_IMAGE_SEGMENTS || !bounds.contains(top))
        return Errno::Invalid;
    self.program().default_restorer = image.default_restorer;
    space.plan.denies_new_code = image.denies_new_code != 0;
    space.pages.lock()->small_pages_only = image.small_pages_only != 0;
    space.plan.mapping_top = align_down(top);
    for (const nagi_segment& segment : std::span(image.segments, image.count))
        TRY(load_segment(self, segment));
    return {};
}

Result<void> load(Thread& self)
{
    const auto held = TRY(self.space().layout.lock(self));
    for (nagi_image image;;) {
        const long step = TRY(self.load_step(image));
        if (step != NAGI_LOAD_SEGMENTS) {
            self.actions->start_with(image.ignored_signals);
            self.set_signal_mask(image.signal_mask);
        }
        if (step == NAGI_LOAD_SEGMENTS)
            TRY(load_segments(self, image));
        else if (step == NAGI_LOAD_COPY)
            TRY(copies::start(self, image.copy));
        else
            return copies::become(self, image.copy);
    }
}

// Linux too has only a signal for an exec that fails this late.
void start_program(Thread& self)
{
    slots::index_ids(self.slot());
    self.registers() = arch::Registers::at_entry({}, {});
    arch::set_key_rights(arch::first_key_rights);
    if (!load(self))
        std::ignore = self.perform(__NR_kill, {static_cast<uint64_t>(self.pid()), SIGKILL});
    else if (self.policy.mode == Policy::weighted_interleave)
        std::ignore = fetch_weights(self);
    if (self.is_traced())
        tracer::show_start(self);
}

Job job_of(const nagi_birth& birth)
{
    Job job{birth.job, CpuSet(birth.cores)};
    job.cores.for_each([&](unsigned cpu) { job.core_nodes |= node_bit(Core::with_cpu(cpu)->record().node); });
    job.flags = birth.inherited.settings.flags;
    job.heap_step = align_up(std::clamp<size_t>(birth.inherited.settings.heap_step, page_size, largest_step));
    return job;
}

} // namespace

Result<Thread*> create_process(const nagi_birth& birth)
{
    if (!memory_is_plentiful())
        reclaim_untouched_pages();
    const Job job = job_of(birth);
    const nagi_policy& wanted = birth.inherited.settings.policy;
    // A policy from Linux may name only nodes where the LWK has no memory.
    auto parsed = Policy::parse(wanted.mode | wanted.flags, wanted.nodes);
    const Policy policy = parsed ? parsed.take() : Policy{};
    const CpuSet inherited = CpuSet(birth.inherited.settings.affinity) & job.cores;
    const CpuSet& affinity = inherited.count() > 0 ? inherited : job.cores;

    SignalActions::Held actions = TRY(SignalActions::create());
    Program& program = *TRY(Program::create(job, UserAddr{birth.window_end}));
    auto created = Thread::create(program, std::move(actions), start_program);
    if (!created) {
        abandon(program);
        return created;
    }
    Thread& thread = *created.take();
    thread.policy = policy;
    thread.checks.add(Filter::with_handle(birth.inherited.filter));
    TRY(thread.publish(affinity, Core::choose(affinity, Core::at_index(job.index))));
    return &thread;
}

nagi_inherited inherited_from(Thread& thread, bool holds_filter)
{
    const Job& job = thread.job();
    nagi_policy policy = thread.policy.to_abi();
    policy.flags &= ~MPOL_F_RELATIVE_NODES; // Its nodes are absolute by now.
    Filter* const filter = holds_filter ? thread.checks.filter() : nullptr;
    return {{thread.allowed_cpus().mask(), policy, job.heap_step, job.flags}, filter ? filter->hold() : 0};
}

// If it has a thread, that must be given the core to end on.
void abandon(Program& program)
{
    program.kill();
    for (nagi_frames none{}; !program.reap(none); Core::current().serve())
        Core::current().yield(Thread::current());
}

} // namespace nagi
