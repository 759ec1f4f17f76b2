// How a program is passed to a new proxy. That is executed with the program's own arguments and
// environment, so Linux checks their size, and with a few more strings at the end of the environment:
// the program's name, a script's leading words, and this record. The launcher uses it too.
#pragma once

#include <sys/resource.h>

#include <optional>

#include "mcexec/program/program.h"

namespace nagi {

struct StartRecord {
    uint64_t ticket;
    uint64_t signal_mask; // The proxy starts with all blocked.
    uint64_t stack_premap;

    uint64_t page_files_end = 0; // The descriptors below it may be pagemap or clear_refs.

    // With PVAS: a file that holds a struct pvas_group, and the process that watches the copies.
    uint64_t group = 0;
    uint64_t supervisor = 0;

    // Filled in by execute_proxy().
    uint64_t program = 0;
    int64_t loader = 0;
    uint64_t leading_word_count = 0;
    rlimit stack_limit{};
    uint64_t personality = 0;

    static std::optional<StartRecord> parse(std::string_view text);

    // Undoes what execute_proxy() changed.
    void restore_layout_settings() const;
};

constexpr size_t default_stack_premap = 256 << 10;

// The strings that follow the environment, and its final null.
constexpr size_t start_record_room = 16;

// `environment` has `count` strings and then the room above. Returns only on failure, with minus an errno.
// EREMOTE: a security module lets the program run, but not as the proxy.
long execute_proxy(int proxy, const Program& program, StartRecord start, Word arguments,
                   const char** environment, size_t count);

} // namespace nagi
