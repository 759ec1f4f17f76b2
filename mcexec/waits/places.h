// Unwinds a sample's stack, and finds the program's own call in it.
#pragma once

#include <elfutils/libdwfl.h>

#include <string_view>

#include "mcexec/waits/costs.h"

namespace nagi::waits {

class Places {
public:
    Places();
    Places(const Places&) = delete;
    ~Places();

    // `maps` is as in ihk/abi/waits.h.
    void note_files(uint64_t space, std::string_view maps) { maps_[space] = maps; }

    // The innermost frame outside the system's libraries, and by preference one with a line of source.
    Place find(const nagi_wait_sample& sample, std::string_view stack);

    // What libdw's callbacks work on.
    struct Unwinding {
        const nagi_wait_sample* sample = nullptr;
        std::string_view stack;
    };

private:
    void load(const std::string& maps);
    const Place& describe(Dwfl_Module* module, Dwarf_Addr address);

    int own_file_;
    Elf* own_elf_ = nullptr; // It tells libdw the architecture.
    Dwfl* session_ = nullptr;
    Unwinding unwinding_;
    std::map<uint64_t, std::string> maps_;
    std::string loaded_maps_;
    std::map<std::pair<std::string, Dwarf_Addr>, Place> known_; // By file and offset.
};

} // namespace nagi::waits
