#include "mcexec/waits/places.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace nagi::waits {
namespace {

using std::string_view;

constexpr size_t most_frames = 64;
constexpr pid_t any_id = 1; // There is no live thread behind a sample.

template <class T> using Malloced = std::unique_ptr<T, decltype([](T* memory) { std::free(memory); })>;

// Only addresses matter for unwinding, and a return address may have a signature in its highest bits.
Dwarf_Word as_address(Dwarf_Word word) { return word << 16 >> 16; }

bool read_stack(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* argument)
{
    const auto& [sample, stack] = *static_cast<Places::Unwinding*>(argument);
    const uint64_t offset = address - sample->stack_pointer;
    if (offset >= stack.size() || stack.size() - offset < sizeof *word)
        return false;
    std::memcpy(word, &stack[offset], sizeof *word);
    *word = as_address(*word);
    return true;
}

bool set_registers(Dwfl_Thread* thread, void* argument)
{
    const nagi_wait_sample& sample = *static_cast<Places::Unwinding*>(argument)->sample;
    std::vector<Dwarf_Word> values(
        sample.registers, sample.registers + std::min<size_t>(sample.register_count, NAGI_WAIT_REGISTERS));
    std::ranges::transform(values, values.begin(), as_address);
    dwfl_thread_state_register_pc(thread, sample.instruction);
    return dwfl_thread_state_registers(thread, 0, values.size(), values.data());
}

pid_t next_thread(Dwfl* /*session*/, void* argument, void** threads_argument)
{
    return std::exchange(*threads_argument, argument) ? 0 : any_id;
}

// A return address may belong to the next line, so the byte before it stands for the call.
int add_frame(Dwfl_Frame* frame, void* argument)
{
    auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(argument);
    Dwarf_Addr address = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    addresses.push_back(is_exact ? address : address - 1);
    return addresses.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

constexpr Dwfl_Callbacks file_callbacks{dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo, nullptr,
                                        nullptr};
constexpr Dwfl_Thread_Callbacks thread_callbacks{next_thread,   nullptr, read_stack,
                                                 set_registers, nullptr, nullptr};

string_view path_of(Dwfl_Module* module)
{
    return dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
}

string_view base_name(string_view path) { return path.substr(path.rfind('/') + 1); }
bool is_loader(string_view path) { return base_name(path).starts_with("ld-"); }

bool is_system_library(string_view path)
{
    return (path.starts_with("/usr/lib") || path.starts_with("/lib")) &&
           base_name(path).find(".so") != path.npos;
}

bool is_system_header(string_view path)
{
    return path.starts_with("/usr/include/") || path.starts_with("/usr/lib");
}

// Without the types of its parameters.
std::string function_at(Dwfl_Module* module, Dwarf_Addr address)
{
    const char* const symbol = dwfl_module_addrname(module, address);
    if (!symbol || !string_view(symbol).starts_with("_Z"))
        return symbol ? symbol : "";
    const Malloced<char> plain(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr));
    constexpr string_view anonymous = "(anonymous namespace)::";
    std::string name = plain ? plain.get() : symbol;
    for (size_t at = 0; (at = name.find(anonymous)) != name.npos;)
        name.erase(at, anonymous.size());
    return name.substr(0, name.find('('));
}

struct Line {
    const char* file = nullptr;
    int number = 0;
    const char* inlined_function = nullptr;
};

Line call_of(Dwarf_Die* unit, Dwarf_Die* inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, number = 0;
    Dwarf_Files* files = nullptr;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, nullptr) != 0)
        return {};
    return {dwarf_filesrc(files, file, nullptr, nullptr), static_cast<int>(number)};
}

// Clang writes no index of the units' addresses, without which libdw finds none.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias)
{
    Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
    if (unit && dwarf_haspc(unit, address - bias) > 0)
        return unit;
    for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias));) {
        if (dwarf_haspc(unit, address - bias) > 0)
            break;
    }
    return unit;
}

// Code that was inlined from the system's headers counts where the program called it.
Line line_at(Dwfl_Module* module, Dwarf_Addr address)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die* const unit = unit_at(module, address, bias);
    Dwarf_Line* const row = unit ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    Line line{row ? dwarf_linesrc(row, nullptr, nullptr) : nullptr};
    if (!line.file || dwarf_lineno(row, &line.number) != 0)
        return {};

    Dwarf_Die* found = nullptr;
    const bool has_scope = dwarf_getscopes(unit, address - bias, &found) > 0;
    const Malloced<Dwarf_Die> innermost(std::exchange(found, nullptr));
    const int count = has_scope ? dwarf_getscopes_die(innermost.get(), &found) : 0;
    const Malloced<Dwarf_Die> scopes(found);
    for (Dwarf_Die& scope : std::span(found, std::max(count, 0))) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        if (!line.file || !is_system_header(line.file))
            return {line.file, line.number, dwarf_diename(&scope)};
        line = call_of(unit, &scope);
    }
    return line.file && !is_system_header(line.file) ? line : Line{};
}

} // namespace

Places::Places()
    : own_file_(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)), session_(dwfl_begin(&file_callbacks))
{
    own_elf_ = elf_begin(own_file_, ELF_C_READ_MMAP, nullptr);
    if (!own_elf_ || !dwfl_attach_state(session_, own_elf_, any_id, &thread_callbacks, &unwinding_))
        throw std::runtime_error(fmt::format("libdw does not start: {}", dwfl_errmsg(-1)));
}

Places::~Places()
{
    dwfl_end(session_);
    elf_end(own_elf_);
    close(own_file_);
}

// libdw keeps what it has read of the files that stay at their addresses.
void Places::load(const std::string& maps)
{
    if (maps == loaded_maps_)
        return;
    loaded_maps_ = maps;
    dwfl_report_begin(session_);
    if (FILE* const text = fmemopen(loaded_maps_.data(), loaded_maps_.size(), "r")) {
        dwfl_linux_proc_maps_report(session_, text);
        std::fclose(text);
    }
    dwfl_report_end(session_, nullptr, nullptr);
}

const Place& Places::describe(Dwfl_Module* module, Dwarf_Addr address)
{
    Dwarf_Addr start = 0;
    const string_view path =
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    const auto [known, is_new] = known_.try_emplace({std::string(path), address - start});
    if (!is_new)
        return known->second;
    const Line line = line_at(module, address);
    const std::string function = line.inlined_function ? line.inlined_function : function_at(module, address);
    const std::string where = line.file ? fmt::format("{}:{}", line.file, line.number)
                                        : fmt::format("{}+{:#x}", base_name(path), address - start);
    return known->second = {.text = function.empty() ? where : fmt::format("{} at {}", function, where),
                            .lacks_lines = !line.file && !path.starts_with("/usr/bin/")};
}

Place Places::find(const nagi_wait_sample& sample, string_view stack)
{
    load(maps_[sample.space]);
    unwinding_ = {&sample, stack};
    std::vector<Dwarf_Addr> addresses;
    dwfl_getthread_frames(session_, any_id, add_frame,
                          &addresses); // It fails where the copy of the stack ends.

    std::optional<Place> innermost_own;
    Dwfl_Module* outermost = nullptr;
    for (const Dwarf_Addr address : addresses) {
        Dwfl_Module* const module = dwfl_addrmodule(session_, address);
        if (!module)
            continue;
        outermost = module;
        if (is_system_library(path_of(module)))
            continue;
        const Place& place = describe(module, address);
        if (!place.lacks_lines)
            return place;
        if (!innermost_own)
            innermost_own = place;
    }
    if (innermost_own || !outermost)
        return innermost_own.value_or(Place{});
    return {.text = std::string(base_name(path_of(outermost))),
            .is_in_loader = is_loader(path_of(outermost))};
}

} // namespace nagi::waits
