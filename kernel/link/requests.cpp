// Puts each request's record into the mailbox, and takes the answer's out.
#include "kernel/link/linked_task.h"

namespace nagi {

Result<const nagi_mirror_pages*> LinkedTask::borrow_pages(UserAddr address, uint64_t how, PhysAddr list)
{
    TRY(ask(NAGI_RESOLVE, {raw(address), how, raw(list)}));
    return &mailbox_.payload.mirror;
}

Result<void> LinkedTask::withdraw(Range shown)
{
    return ask(NAGI_WITHDRAW, {raw(shown.start), raw(shown.end)}).error();
}

Result<std::optional<nagi_segment>> LinkedTask::find_mapping(Range range)
{
    const bool is_found = TRY(ask(NAGI_FIND_MAPPING, {raw(range.start), raw(range.end)})) != 0;
    return is_found ? std::optional(mailbox_.payload.segment) : std::nullopt;
}

Result<void> LinkedTask::await_page(const nagi_user_fault& fault)
{
    mailbox_.payload.user_fault = fault;
    return ask(NAGI_AWAIT_PAGE).error();
}

Result<std::array<uint8_t, NAGI_MAX_NODES>> LinkedTask::fetch_weights()
{
    TRY(ask(NAGI_GET_WEIGHTS));
    return std::to_array(mailbox_.payload.weights);
}

Result<std::optional<nagi_signal>> LinkedTask::take_signal()
{
    std::atomic_ref(mailbox_.attention).exchange(0);
    request_work();
    context.set_aside(); // It may be a tracer's first stop.
    return TRY(ask(NAGI_TAKE_SIGNAL)) != 0 ? std::optional(mailbox_.payload.signal) : std::nullopt;
}

Result<void> LinkedTask::give_signal(nagi_operation operation, const nagi_signal& signal)
{
    mailbox_.payload.signal = signal;
    return ask(operation).error();
}

Result<long> LinkedTask::load_step(nagi_image& image)
{
    const long step = TRY(ask(NAGI_LOAD));
    image = mailbox_.payload.image;
    return step;
}

Result<long> LinkedTask::clone(const nagi_clone& request, bool& child_is_taken)
{
    mailbox_.payload.clone = request;
    const auto tid = ask(NAGI_CLONE);
    child_is_taken = mailbox_.payload.clone.child.mailbox == 0;
    return tid;
}

// The serial stays as it is unless the driver knows the process.
Result<long> LinkedTask::find_peer(int pid, uint64_t& serial)
{
    mailbox_.payload.peer.space_serial = serial;
    const long names_process = TRY(ask(NAGI_FIND_PEER, {static_cast<uint64_t>(pid)}));
    serial = mailbox_.payload.peer.space_serial;
    return names_process;
}

Result<long> LinkedTask::set_affinity_of(int tid, const nagi_cpu_mask& cpus)
{
    mailbox_.payload.cpus = cpus;
    return ask(NAGI_SET_AFFINITY, {static_cast<uint64_t>(tid)});
}

Result<nagi_cpu_mask> LinkedTask::affinity_of(int tid)
{
    TRY(ask(NAGI_GET_AFFINITY, {static_cast<uint64_t>(tid)}));
    return mailbox_.payload.cpus;
}

Result<nagi_utility_places> LinkedTask::prepare_utility(bool is_first)
{
    TRY(ask(NAGI_PREPARE_UTILITY, {is_first}));
    return mailbox_.payload.utility;
}

void LinkedTask::trace_call(const nagi_trace& outcome)
{
    mailbox_.payload.trace = outcome;
    std::ignore = ask(NAGI_TRACE, registers().arguments(), registers().call_number());
}

Result<nagi_atomic_word> LinkedTask::operate_in_linux(UserAddr word, const AtomicOperation& operation)
{
    const auto& [step, size, operand, expected] = operation;
    expect_shared_locks();
    TRY(ask(NAGI_ATOMIC,
            {raw(word), uint64_t{step} << 8 | size, operand.low, operand.high, expected.low, expected.high}));
    return mailbox_.payload.word;
}

void LinkedTask::explain(nagi_obstacle obstacle, UserAddr address)
{
    std::ignore = ask(NAGI_EXPLAIN, {obstacle, raw(address)});
}

} // namespace nagi
