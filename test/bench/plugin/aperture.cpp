#include "test/bench/plugin/aperture.h"

#include <cinttypes>
#include <fstream>
#include <mutex>
#include <string>

namespace bench::aperture {
namespace {

bool on_card = false;
uintptr_t start = 0, end = 0;

void find_mapping()
{
    const char* const name = on_card ? "host.ram" : "card.ram";
    std::ifstream maps("/proc/self/maps");
    for (std::string line; getline(maps, line);) {
        if (line.find(name) != line.npos && sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR, &start, &end) == 2)
            return;
    }
    errx(1, "the plugin cannot watch the link, since QEMU has mapped no file named %s", name);
}

} // namespace

void configure(const Arguments& arguments)
{
    const std::string_view side = arguments.need("side");
    on_card = side == "card";
    if (!on_card && side != "host")
        errx(1, "the plugin's side is host or card, not '%s'", side.data());
}

bool is_on_card() { return on_card; }

void locate()
{
    static std::once_flag once;
    std::call_once(once, find_mapping);
}

std::optional<uint64_t> offset_of(const void* in_host)
{
    const uintptr_t offset = reinterpret_cast<uintptr_t>(in_host) - start;
    return offset < end - start ? std::optional(offset) : std::nullopt;
}

std::optional<uint64_t> offset_of(const QemuPlace& place)
{
    return place.is_io ? std::nullopt : offset_of(place.in_host);
}

} // namespace bench::aperture
