#pragma once

#include "mcexec/program/start_record.h"
#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

// What a new proxy finds on its stack.
struct Launch {
    StartRecord start;
    const char* name; // As it was given to exec.
    std::span<char*const> leading_words, arguments, environment;
    std::span<const Elf64_auxv_t> auxiliary;

    // Zero if Linux has given none.
    uint64_t auxiliary_value(uint64_t type) const
    {
        const auto found = std::ranges::find(auxiliary, type, &Elf64_auxv_t::a_type);
        return found == auxiliary.end() ? 0 : found->a_un.a_val;
    }
};

// What the loader has done, for the auxiliary vector and for /proc.
struct Loaded {
    uint64_t entry, headers, header_count, loader_base;
    Range code, data;
    UserAddr heap;
    uint64_t vdso;        // A card's, in place of Linux's.
    uint64_t group, rank; // With PVAS.
};

// Answers the LWK's NAGI_LOAD requests, and returns with the program's first request.
void load_program(Shadow& shadow, const Launch& launch);

// The arguments, the environment and the auxiliary vector, laid out as Linux lays them out.
class InitialStack {
public:
    InitialStack(const Launch& launch, UserAddr top);

    UserAddr pointer() const { return pointer_; }

    // Linux shows a command line only from its own anonymous memory, so these pages must be mirrored.
    UserAddr string_pages() const { return align_down(strings_); }

    // The LWK must have mapped it. Also tells Linux where things are, so that ps and /proc show the program.
    void write(const Loaded& loaded) const;

private:
    const Launch& launch_;
    UserAddr strings_, pointer_;
};

// For a failure after the exec, when there is no caller left to tell.
[[noreturn]] void give_up(const char* name, std::string_view what, long error);

} // namespace nagi
