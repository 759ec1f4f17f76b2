// Serves enum nagi_operation.
#include <linux/sched.h>

#include <bit>
#include <mutex>

#include "test/machine/hardware/user_mode.h"
#include "test/machine/linux/process.h"

namespace sim {
namespace {

constexpr uint64_t stack_top = window_end - (1 << 20), stack_size = 64 << 10, stack_room = 16 << 20;
constexpr uint64_t mapping_top = window_end / 2, heap_start = 1 << 28;

Range between(uint64_t start, uint64_t end) { return {UserAddr{start}, UserAddr{end}}; }
nagi_mailbox& mailbox_of(nagi_newborn newborn)
{
    return *nagi::direct<nagi_mailbox>(PhysAddr{newborn.mailbox});
}

nagi_mailbox& create_space(const Job& job, const nagi_inherited& inherited)
{
    nagi_payload payload{.birth = {inherited, {}, window_end, job.first_core}};
    for (unsigned core = job.first_core; core < job.first_core + job.core_count; core++)
        payload.birth.cores.words[0] |= uint64_t{1} << record_of(core).cpu;
    if (give_order(job.any_core(), {NAGI_CREATE_SPACE, {}, &payload, sizeof payload}) != 0)
        fail("the LWK makes no address space");
    return mailbox_of(payload.newborn);
}

} // namespace

Process* Linux::find(int pid)
{
    const auto found = std::ranges::find(processes, pid, &Process::pid);
    return found != processes.end() ? &*found : nullptr;
}

Shadow* Linux::find_shadow(int tid)
{
    const auto found = std::ranges::find(shadows, tid, &Shadow::tid);
    return found != shadows.end() && !found->process.status ? &*found : nullptr;
}

Process& launch(const Job& wanted, std::function<void()> program)
{
    Job& job = linux_kernel.jobs.emplace_back(wanted);
    job.core_count = job.core_count != 0 ? job.core_count : cores.size();
    nagi_inherited inherited{};
    inherited.settings.flags = job.flags;
    nagi_mailbox& mailbox = create_space(job, inherited);
    Process& process = linux_kernel.processes.emplace_back(
        Process{++linux_kernel.last_pid, &spaces.emplace_back(job, mailbox)});
    linux_kernel.shadows.emplace_back(process, mailbox, process.pid).code = as_program(std::move(program));
    return process;
}

void clean_up_linux()
{
    spin_until([] { return std::ranges::all_of(linux_kernel.processes, &Process::has_ended); });
    drain_quarantine();
    for (const Job& job : linux_kernel.jobs) {
        give_order(0, {NAGI_RECALL_FAR, {job.first_core}});
        for (const uint64_t loan : job.loans)
            give_linux_memory(PhysAddr{nagi::align_down(loan)}, large_page_size);
    }
    spaces.clear();
    linux_kernel = {};
    forget_code();
}

void retire_page(PhysAddr page)
{
    mark_bad(page);
    give_order_to_all({NAGI_RETIRE_PAGE, {raw(page)}});
}

// First the stacks, then the other copies, and last the first.
long Shadow::load()
{
    const unsigned step = load_step_++, copies = process.space->job.copies;
    nagi_image& image = payload_.image = {};
    if (step == 0) {
        image.mapping_top = mapping_top;
        for (uint64_t top = stack_top; image.count < copies; top -= stack_room)
            image.segments[image.count++] = {top - stack_size, top, PROT_READ | PROT_WRITE,
                                             NAGI_REGION_STACK | NAGI_REGION_GROWS_DOWN};
        return NAGI_LOAD_SEGMENTS;
    }
    const unsigned index = step % copies;
    image.signal_mask = mask_after_exec_;
    image.ignored_signals = process.ignored;
    image.copy = {code, stack_top - index * stack_room, heap_start * (1 + index), 0, index, copies};
    return index != 0 ? NAGI_LOAD_COPY : NAGI_LOAD_START;
}

long Shadow::clone()
{
    const auto flags = std::bit_cast<clone_args>(payload_.clone.arguments).flags;
    nagi_mailbox& mailbox = mailbox_of(payload_.clone.child);
    mailbox_->payload.clone.child.mailbox = payload_.clone.child.mailbox = 0;
    Space* space = process.space;
    if (!(flags & CLONE_VM)) {
        const std::scoped_lock held(Space::mappings_lock);
        space = &spaces.emplace_back(space->job, mailbox);
        space->inherit(*process.space, payload_.clone.window);
    }
    const int id = mailbox.born_as = ++linux_kernel.last_pid;
    Process& owner =
        flags & CLONE_THREAD
            ? process
            : linux_kernel.processes.emplace_back(Process{id, space, process.caught, process.ignored});
    linux_kernel.shadows.emplace_back(owner, mailbox, id);
    if (flags & CLONE_VFORK) {
        owner.lends_space = true;
        spin_until([&] { return !owner.lends_space || must_leave(); });
    }
    return id;
}

long Shadow::execute(uint64_t new_code)
{
    spin_until([this] { return process.shadows.size() == 1; }); // No scenario leaves others that would stay.
    Space& old = *process.space;
    nagi_inherited inherited{};
    old.order(NAGI_INHERIT, {slot_, true}, &inherited, sizeof inherited);
    nagi_mailbox& mailbox = create_space(old.job, inherited);
    if (inherited.filter != 0)
        give_order(0, {NAGI_DROP_FILTER, {inherited.filter}});
    process.space = &spaces.emplace_back(old.job, mailbox);
    process.space->shadows++;
    leave_space(old);
    mask_after_exec_ = mask_;
    bind(mailbox);
    process.caught = 0;
    code = new_code;
    load_step_ = 0;
    return 0;
}

// Without an address, it goes above the window.
long Shadow::map_file(const Arguments& args)
{
    const auto [wanted, size, rights, flags, file, offset] = args;
    if (!(flags & MAP_ANONYMOUS) && file >= linux_kernel.files.size())
        return -EBADF;
    const uint64_t start = wanted != 0 ? wanted : window_end + (1 << 20);
    process.space->map(Range::at(UserAddr{start}, size),
                       flags & MAP_ANONYMOUS ? std::make_shared<File>() : linux_kernel.files[file], offset,
                       rights, (flags & MAP_TYPE) != MAP_PRIVATE);
    return static_cast<long>(start);
}

long Shadow::prepare_utility(bool is_first)
{
    const auto map_own = [&](uint64_t start, size_t size) {
        process.space->map(Range::at(UserAddr{start}, size), std::make_shared<File>(), 0,
                           PROT_READ | PROT_WRITE, false);
        return start;
    };
    constexpr size_t tallies_size = nagi::align_up(sizeof(nagi_futex_tallies));
    if (is_first)
        map_own(tallies_address, tallies_size);
    payload_.utility = {map_own(tallies_address + tallies_size + slot_ * page_size, page_size),
                        tallies_address,
                        0,
                        0,
                        0,
                        static_cast<uint32_t>(cores.size()) + 2};
    return 0;
}

long Shadow::relieve_shortage()
{
    __u64 freed = drain_quarantine();
    for (size_t index = 0; index < spaces.size() && freed == 0; index++)
        spaces[index].order(NAGI_SHED, {true}, &freed, sizeof freed);
    if (freed == 0)
        process.kill(SIGKILL);
    return freed != 0;
}

long Shadow::raise_allowance(int64_t wanted)
{
    nagi_space_record& record = *process.space->record;
    const int64_t limit = process.space->job.limit;
    record.allowance =
        std::min<int64_t>(nagi_charged(&record) + std::max<int64_t>(wanted, 2 * large_page_size), limit);
    record.plenty = std::max<int64_t>(limit * 3 / 4 - record.allowance, 0);
    if (wanted == 0 && !nagi_can_afford_fault(&record))
        process.kill(SIGKILL);
    return 0;
}

long Shadow::serve(const Arguments& args)
{
    Space& space = *process.space;
    const Range range = between(args[0], args[1]);
    const int id = static_cast<int>(args[0]);
    switch (request_.operation) {
    case NAGI_FORWARD:
    case NAGI_PERFORM:
        return make_call(request_.number, args);
    case NAGI_TAKE_SIGNAL:
        return take_signal();
    case NAGI_PUT_BACK:
        send(nagi::number_of(payload_.signal));
        return 0;
    case NAGI_SET_ACTION:
        return set_action(id, args[1]);
    case NAGI_DIE_OF:
        process.kill(nagi::number_of(payload_.signal));
        return 0;
    case NAGI_LOAD:
        return load();
    case NAGI_CLONE:
        return clone();
    case NAGI_EXECUTE:
        return execute(args[1]);
    case NAGI_EXIT:
        has_exited_ = true;
        return 0;
    case NAGI_MAP:
        return map_file(args);
    case NAGI_SEGMENT_SIZE:
        return args[0] < linux_kernel.files.size() ? long{segment_size} : -EINVAL;
    case NAGI_FIND_PEER:
        if (const Process* const peer = linux_kernel.find(id); peer && !peer->status)
            payload_.peer.space_serial = peer->space->serial;
        return linux_kernel.find(id) ? 1 : -ESRCH;
    case NAGI_PID_OF:
        return id;
    case NAGI_GET_WEIGHTS:
        std::ranges::fill(payload_.weights, 1);
        payload_.weights[0] = 3;
        return 0;
    case NAGI_PREPARE_UTILITY:
        return prepare_utility(id != 0);
    case NAGI_RUN_ON_LINUX:
        return run_on_linux ? run_on_linux() : NAGI_RETURN_FOR_INSTRUCTION;
    case NAGI_RESOLVE:
        return space.lend(args[0], args[1], nagi::direct<uint64_t>(PhysAddr{args[2]}), payload_.mirror);
    case NAGI_ATOMIC:
        return space.operate(args, payload_.word);
    case NAGI_WITHDRAW:
        space.withdraw(range, payload_.frames);
        return 0;
    case NAGI_SHOW_WINDOW:
        space.show_window(range, args[2]);
        return 0;
    case NAGI_MEND_WINDOW:
        return space.mend_window(range);
    case NAGI_SHORTAGE:
        return relieve_shortage();
    case NAGI_HELP_PAGING:
        return help_paging(space, id);
    case NAGI_REPORT_BAD_PAGE:
        retire_page(PhysAddr{args[0]});
        return 0;
    case NAGI_ASK_ALLOWANCE:
        return raise_allowance(static_cast<int64_t>(args[0]));
    case NAGI_LET_GO:
        std::ranges::find(spaces, args[2], &Space::serial)->let_go(range);
        return 0;
    case NAGI_FIND_MAPPING:
        return space.find_mapping(range, payload_.segment);
    case NAGI_SET_AFFINITY:
    case NAGI_GET_AFFINITY:
        return reach_affinity(id);
    case NAGI_AWAIT_PAGE:
        space.watcher(space, payload_.user_fault);
        return 0;
    default:
        linux_kernel.requests.push_back(request_);
        return request_.operation == NAGI_POST_EVENT;
    }
}

long Shadow::reach_affinity(int id)
{
    const Shadow* const other = linux_kernel.find_shadow(id);
    if (!other)
        return -ESRCH;
    if (request_.operation == NAGI_SET_AFFINITY)
        return other->process.space->order(NAGI_MOVE_THREAD, {other->slot_}, &payload_, sizeof payload_);
    const long result =
        other->process.space->order(NAGI_INHERIT, {other->slot_, false}, &payload_, sizeof payload_);
    payload_.cpus = nagi_cpu_mask(payload_.inherited.settings.affinity);
    return result;
}

} // namespace sim
