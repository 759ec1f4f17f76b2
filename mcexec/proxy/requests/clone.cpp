// The proxy clones itself with the program's flags, so Linux applies its own rules and limits.
#include <linux/prctl.h>
#include <linux/sched.h>
#include <sys/mman.h>

#include <bit>
#include <new>

#include "arch/this/proxy/entry.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"

namespace nagi {
namespace {

// The child is on its copy of the first block, whichever thread has forked.
void adopt_own_space(Shadow::Birth& birth)
{
    places.gate = birth.gate;
    main_process.start_from(birth.process);
    if (Shadow::create_first(birth.slot).enter_driver(NAGI_GATE_ADOPT) < 0)
        kill_process();
    linux_call(SYS_madvise, places.gate, NAGI_GATE_SIZE, MADV_DONTFORK);
}

// For a copy of a PVAS program.
void die_with(int supervisor)
{
    linux_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (linux_call(SYS_getppid) != supervisor)
        kill_process();
}

// A process that shares its parent's memory starts with its state in its first thread's block, which its
// other threads may outlive. Nobody sees its last thread go, so the page stays until the address space ends.
bool move_process_out_of_block(Shadow& self)
{
    if (&self.process() != &self.birth().process)
        return true;
    const long page = linux_call(SYS_mmap, nullptr, sizeof(Process), PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0)
        return false;
    Process& lasting = *new (reinterpret_cast<void*>(page)) Process;
    lasting.start_from(self.process());
    self.use_process(lasting);
    return true;
}

[[noreturn]] void start_child()
{
    Shadow& self = Shadow::current();
    const uint64_t flags = self.birth().clone_flags;
    if (const stack_t none{nullptr, SS_DISABLE, 0}; self.birth().has_signal_stack)
        linux_call(SYS_sigaltstack, &none, nullptr);
    if (self.birth().supervisor != 0)
        die_with(self.birth().supervisor);
    if (!(flags & CLONE_VM))
        adopt_own_space(self.birth());
    if (flags & CLONE_CLEAR_SIGHAND)
        catch_core_signals();
    self.attach();
    serve_requests(self);
}

// The thread pointer and the child's tid words are the LWK's to handle. But it cannot clear that of a process
// which is killed, and leaves its memory to others.
long clone_onto(Shadow& child, clone_args arguments, bool is_clone3)
{
    const uint64_t stack_pointer = arch::prepare_child_stack(child.stack_top(), start_child);
    arguments.flags &= ~uint64_t{CLONE_SETTLS | CLONE_CHILD_SETTID};
    if ((arguments.flags & (CLONE_VM | CLONE_THREAD)) != CLONE_VM)
        arguments.flags &= ~uint64_t{CLONE_CHILD_CLEARTID};
    arguments.stack = child.block();
    arguments.stack_size = stack_pointer - child.block();

    std::array<__u64, 6> registers{reinterpret_cast<uint64_t>(&arguments), sizeof arguments};
    if (!is_clone3) {
        registers = {arguments.flags | arguments.exit_signal, stack_pointer, arguments.parent_tid};
        registers[arch::child_tid_argument] = arguments.child_tid;
    }
    put_own_mark(SYS_clone, registers);
    return arch::clone_call(is_clone3 ? SYS_clone3 : SYS_clone, registers.data());
}

void inherit_process(Shadow::Birth& birth, Shadow& parent)
{
    const Process::Lock lock(parent.process());
    birth.process.start_from(parent.process());
}

// The LWK lets one thread of an address space fork at a time, and the first thread has no more use for its
// birth.
long fork(Shadow& parent, uint32_t slot, const clone_args& arguments, bool is_clone3)
{
    if (parent.enter_driver(NAGI_GATE_PREPARE_FORK) < 0)
        return -ENOMEM;
    Shadow::Birth& birth = Shadow::first().birth();
    birth.clone_flags = arguments.flags;
    birth.gate = parent.head().value;
    birth.slot = slot;
    birth.has_signal_stack = parent.interceptor() != nullptr;
    inherit_process(birth, parent);
    const long result = clone_onto(Shadow::first(), arguments, is_clone3);
    linux_call(SYS_munmap, birth.gate, NAGI_GATE_SIZE);
    return result;
}

} // namespace

// The driver has blocked all signals: to copy the process again after each might never end.
long serve_clone(Shadow& parent, int supervisor)
{
    const nagi_clone request = parent.payload().clone;
    const auto arguments = std::bit_cast<clone_args>(request.arguments);
    if (!(arguments.flags & CLONE_VM))
        return fork(parent, request.child.mailbox, arguments, request.is_clone3);
    if ((arguments.flags & CLONE_SIGHAND) && !move_process_out_of_block(parent))
        return -ENOMEM;
    if ((arguments.flags & (CLONE_SIGHAND | CLONE_FILES)) == CLONE_SIGHAND)
        parent.process().note_separate_tables();
    Shadow* const child = Shadow::create(request.child.mailbox, parent.process());
    if (!child)
        return -ENOMEM;
    child->birth().clone_flags = arguments.flags;
    child->birth().supervisor = supervisor;
    child->birth().has_signal_stack = parent.interceptor() != nullptr;
    if (!(arguments.flags & CLONE_SIGHAND)) {
        inherit_process(child->birth(), parent);
        child->use_process(child->birth().process);
    }
    return clone_onto(*child, arguments, request.is_clone3);
}

} // namespace nagi
