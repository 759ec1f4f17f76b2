// What is behind a region. Whatever differs between kinds of memory is a question to its backing:
//
//   anonymous   private memory, in the LWK's frames
//   far         the same in a job with far memory, to which it may be paged out
//   mirrored    Linux's pages: of files, of shared memory and of devices, for which the driver names the
//   cache mode
#pragma once

#include "kernel/hal/user.h"
#include "kernel/mm/policy.h"

namespace nagi {

class AddressSpace;
class MemoryTask;
struct Attributes;
struct Job;
struct Piece;

class Backing {
public:
    // By enum nagi_region_flag.
    static const Backing& of(uint32_t flags, const Job& job);

    // Its pages are the LWK's, and Linux sees them through the window. Otherwise the proxy maps them itself.
    const bool has_frames;
    const bool is_paged;

    // The address allows the access. For the errors see AddressSpace::handle_fault().
    virtual Result<void> fault(MemoryTask& self, UserAddr address, Access access) const = 0;

    // For new memory, if that is likely to save faults and unlikely to be a waste.
    virtual void back_ahead(MemoryTask& self, Range range, const Attributes& attributes) const = 0;

    // Whether other processes may wait on a word there, so that Linux must keep its waiters.
    virtual Result<bool> shares_futex(const Piece& piece) const = 0;

    virtual Result<void> report_residence(MemoryTask& self, const Piece& piece,
                                          UserPtr<uint8_t> answers) const = 0;
    virtual Result<void> show_in_core_file(MemoryTask& self, const Piece& piece) const = 0;

    // Advice from another process. Returns whether Linux should get it too.
    virtual Result<bool> advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                         int advice) const = 0;

    // The rest need the layout lock. These two prepare the proxy for a change that the caller then makes.
    virtual Result<void> prepare_rights(MemoryTask& self, const Piece& piece,
                                        const Attributes& changed) const = 0;
    virtual Result<void> prepare_growth(MemoryTask& self, const Piece& old, Range added) const = 0;

    // Makes the new region, and leaves the old one for the caller to remove.
    virtual Result<void> move(MemoryTask& self, const Piece& old, Range target, const Attributes& attributes,
                              bool keep_old) const = 0;

    // The region has the new flags already, and the piece still has the old.
    virtual Result<void> lock(MemoryTask& self, const Piece& piece, uint32_t flags) const = 0;

    virtual Result<void> advise(MemoryTask& self, const Piece& piece, int advice) const = 0;

    using Name = std::array<char, NAGI_NAME_SIZE>; // Filled up with zeros.
    virtual Result<void> name(MemoryTask& self, const Piece& piece, const Name& name,
                              UserAddr as_given) const = 0;

    // Returns how many pages stay on the wrong node.
    struct Binding {
        Policy policy;
        uint32_t mode, flags; // These and the next as mbind got them.
        UserAddr mask;
        uint64_t bits;
    };
    virtual Result<long> bind(MemoryTask& self, const Piece& piece, const Binding& binding) const = 0;
    virtual Result<void> set_home_node(MemoryTask& self, const Piece& piece, uint64_t node) const = 0;

protected:
    constexpr Backing(bool frames, bool paged) : has_frames(frames), is_paged(paged) {}
    ~Backing() = default;
};

bool advice_refuses_locked_memory(int advice);

} // namespace nagi
