#include <linux/prctl.h>

#include <cstring>

#include "arch/this/proxy/executable.h"
#include "mcexec/include/nagi/pvas.h"
#include "mcexec/proxy/launch.h"

namespace nagi {
namespace {

constexpr size_t random_size = 16, platform_room = 32, own_auxiliary_entries = 2;

size_t size_of(std::span<char* const> strings)
{
    size_t size = 0;
    for (const char* string : strings)
        size += std::strlen(string) + 1;
    return size;
}

// Fills the program's memory upwards, through the window.
class Writer {
public:
    explicit Writer(UserAddr start) : at_(raw(start)) {}
    uint64_t at() const { return at_; }

    // Each returns where it wrote.
    uint64_t bytes(const void* from, size_t size)
    {
        std::memcpy(reinterpret_cast<void*>(at_), from, size);
        return std::exchange(at_, at_ + size);
    }
    uint64_t string(const char* text) { return bytes(text, std::strlen(text) + 1); }
    void word(uint64_t value) { bytes(&value, sizeof value); }

private:
    uint64_t at_;
};

const char* base_name(std::string_view path) { return path.data() + (path.rfind('/') + 1); }

} // namespace

InitialStack::InitialStack(const Launch& launch, UserAddr top) : launch_(launch)
{
    const size_t string_size = size_of(launch.leading_words) + size_of(launch.arguments) +
                               size_of(launch.environment) + std::strlen(launch.name) + 1;
    const size_t words = 1 + launch.leading_words.size() + launch.arguments.size() + 1 +
                         launch.environment.size() + 1 +
                         2 * (launch.auxiliary.size() + own_auxiliary_entries + 1);
    strings_ = top - sizeof(uint64_t) - string_size;
    pointer_ = align_down(string_pages() - platform_room - random_size - words * sizeof(uint64_t), 16);
}

void InitialStack::write(const Loaded& loaded) const
{
    Writer words(pointer_), strings(strings_), extras(string_pages() - platform_room - random_size);
    const auto list = [&](std::span<char* const> texts) {
        for (const char* text : texts)
            words.word(strings.string(text));
    };
    prctl_mm_map map{};
    words.word(launch_.leading_words.size() + launch_.arguments.size());
    map.arg_start = strings.at();
    list(launch_.leading_words);
    list(launch_.arguments);
    words.word(0);
    map.arg_end = map.env_start = strings.at();
    list(launch_.environment);
    words.word(0);
    map.env_end = strings.at();

    const auto for_program = [&](const Elf64_auxv_t& proxys) -> uint64_t {
        switch (const uint64_t value = proxys.a_un.a_val; proxys.a_type) {
        case AT_PHDR:
            return loaded.headers;
        case AT_PHNUM:
            return loaded.header_count;
        case AT_BASE:
            return loaded.loader_base;
        case AT_ENTRY:
            return loaded.entry;
        case AT_SYSINFO_EHDR:
            return loaded.vdso != 0 ? loaded.vdso : value;
        case AT_EXECFN:
            return strings.string(launch_.name);
        case AT_RANDOM:
            return extras.bytes(reinterpret_cast<const void*>(value), random_size);
        case AT_PLATFORM:
            return extras.string(reinterpret_cast<const char*>(value));
        default:
            return arch::offered(proxys.a_type, value);
        }
    };
    map.auxv = reinterpret_cast<__u64*>(words.at());
    for (const Elf64_auxv_t& entry : launch_.auxiliary) {
        words.word(entry.a_type);
        words.word(for_program(entry));
    }
    // Linux has no room for more than its own entries, and ends them itself.
    map.auxv_size = words.at() - reinterpret_cast<uint64_t>(map.auxv);
    if (loaded.group != 0) {
        for (const uint64_t word : {PVAS_AT_GROUP, loaded.group, PVAS_AT_RANK, loaded.rank})
            words.word(word);
    }
    words.word(AT_NULL);
    words.word(0);

    map.start_code = raw(loaded.code.start);
    map.end_code = raw(loaded.code.end);
    map.start_data = raw(loaded.data.start);
    map.end_data = raw(loaded.data.end);
    map.start_brk = map.brk = raw(loaded.heap);
    map.start_stack = raw(pointer_);
    map.exe_fd = -1;
    linux_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
    linux_call(SYS_prctl, PR_SET_NAME, base_name(launch_.name));
}

} // namespace nagi
