#include "kernel/process/rseq.h"

#include "kernel/hal/user.h"
#include "kernel/process/program.h"
#include "kernel/process/signal.h"

namespace nagi {
namespace {

struct Place {
    uint32_t cpu_at_start, cpu;
};

struct Company {
    uint32_t node, concurrency_id;
};

struct [[gnu::packed]] alignas(32) Area {
    Place place;
    uint64_t section;
    uint32_t flags;
    Company company;
};

struct Section {
    uint32_t version, flags;
    uint64_t start, size, abort;
};

UserPtr<uint64_t> section_of(UserAddr area) { return UserPtr<uint64_t>(area + offsetof(Area, section)); }

Result<void> publish(UserAddr area, Place place, Company company)
{
    TRY(UserPtr<Place>(area).write(place));
    return UserPtr<Company>(area + offsetof(Area, company)).write(company);
}

// The word before the handler proves that the program meant it as one.
Result<void> check(const Section& section, uint32_t signature)
{
    if (section.version != 0 || !arch::is_user_range(UserAddr{section.start}, section.size) ||
        UserAddr{section.abort} >= arch::user_limit || section.abort - section.start < section.size)
        return Errno::Invalid;
    const uint32_t found = TRY(UserPtr<const uint32_t>(UserAddr{section.abort - sizeof signature}).read());
    return found == signature ? Errno::None : Errno::Invalid;
}

Result<void> leave_section(Thread& self)
{
    const auto [area, size, signature] = self.rseq.registration;
    const UserPtr<const Section> current(UserAddr{TRY(section_of(area).read())});
    if (!current)
        return {};
    const Section section = TRY(current.read());
    TRY(check(section, signature));
    if (raw(self.registers().instruction()) - section.start < section.size) {
        if (section.flags != 0 || TRY(UserPtr<const uint32_t>(area + offsetof(Area, flags)).read()) != 0)
            return Errno::Invalid;
        self.registers().set_instruction(UserAddr{section.abort});
    }
    return section_of(area).write(0);
}

} // namespace

Result<void> register_rseq(Thread& self, Rseq::Registration wanted)
{
    if (const Rseq::Registration& old = self.rseq.registration; self.rseq.is_registered()) {
        if (wanted.area != old.area || wanted.size != old.size)
            return Errno::Invalid;
        return wanted == old ? Errno::Busy : Errno::NotPermitted;
    }
    if (wanted.size < sizeof(Area) || !is_aligned(wanted.area, alignof(Area)))
        return Errno::Invalid;
    if (!arch::is_reachable(wanted.area, wanted.size))
        return Errno::Fault;
    TRY(section_of(wanted.area).write(0));
    self.rseq.registration = wanted;
    self.rseq.was_interrupted = true;
    self.request_work();
    return {};
}

Result<void> unregister_rseq(Thread& self, Rseq::Registration known)
{
    Rseq::Registration& old = self.rseq.registration;
    if (!self.rseq.is_registered() || known.area != old.area || known.size != old.size)
        return Errno::Invalid;
    if (known != old)
        return Errno::NotPermitted;
    TRY(publish(old.area, {0, ~0U}, {}));
    old = {};
    return {};
}

// If a fault here costs the thread its core, it comes back with work to do, and all this runs again.
void restart_sequence(Thread& self)
{
    Rseq& rseq = self.rseq;
    rseq.was_interrupted = false;
    if (!rseq.is_registered())
        return;
    // Linux gives its own to utility threads. Those that are passed over here stay taken.
    while (!rseq.concurrency_id || *rseq.concurrency_id < self.program().first_concurrency_id)
        rseq.concurrency_id = self.program().concurrency_ids.take();
    const nagi_core_record& core = Core::current().record();
    const auto update = [&] {
        return publish(rseq.registration.area, {core.cpu, core.cpu}, {core.node, *rseq.concurrency_id}) &&
               leave_section(self);
    };
    if (update())
        return;
    // A program may deny itself the key of the area, which the C library has registered unasked.
    const uint32_t keys = arch::key_rights();
    arch::set_key_rights(0);
    const bool is_updated = update();
    arch::set_key_rights(keys);
    if (is_updated)
        return;
    // Or the handler's own entry would fail here again, for ever.
    rseq.registration = {};
    raise_fault(self, {SIGSEGV, SI_KERNEL});
}

void leave_sequence(Thread& self)
{
    if (self.rseq.is_registered() && !leave_section(self)) [[unlikely]]
        restart_sequence(self);
}

} // namespace nagi
