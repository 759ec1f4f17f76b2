#include "ihk/lib/lists.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <stdexcept>

#include "common/size.h"

namespace nagi::ihk {
namespace {

using size_detail::trim;

// Far more than a machine has, and small enough that sums and rounding cannot overflow.
constexpr uint64_t most_memory = uint64_t{1} << 56;

template <class... Parts> std::invalid_argument bad(fmt::format_string<Parts...> format, Parts&&... parts)
{
    return std::invalid_argument(fmt::format(format, std::forward<Parts>(parts)...));
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Text that was pasted from a document has typographer's dashes and spaces.
std::string in_plain_letters(std::string_view text)
{
    constexpr std::pair<std::string_view, char> substitutes[] = {
        {"\u2011", '-'}, {"\u2013", '-'}, {"\u2014", '-'}, {"\u2212", '-'}, {"\u00a0", ' '},
        {"\ufeff", ' '}, {"\t", ' '},     {"\r", ' '},     {"\n", ' '},     {";", ','}};
    std::string plain(text);
    for (const auto& [typed, meant] : substitutes) {
        for (size_t at = 0; (at = plain.find(typed, at)) != std::string::npos;)
            plain.replace(at, typed.size(), 1, meant);
    }
    return std::string(trim(plain));
}

// Blanks separate items too, where a number ends one and `starts_item` says that another begins.
std::string with_commas(std::string text, bool (*starts_item)(std::string_view))
{
    for (size_t at = 1; at < text.size(); at++) {
        if (text[at] == ' ' && is_digit(text[at - 1]) && starts_item(trim(std::string_view(text).substr(at))))
            text[at] = ',';
    }
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    if (text.empty())
        throw bad("it is empty");
    std::vector<std::string_view> items;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        items.push_back(trim(text.substr(start, end - start)));
        if (items.back().empty())
            throw bad("item {} is empty", items.size());
        start = end + 1;
    }
    return items;
}

template <class Parse> auto parse_list(std::string_view kind, std::string_view text, Parse parse)
{
    const std::string plain = in_plain_letters(text);
    try {
        return parse(plain);
    } catch (const std::invalid_argument& error) {
        throw bad("bad {} '{}': {}", kind, plain, error.what());
    }
}

using CpuSet = std::bitset<NAGI_MAX_CPUS>;

CpuList cpus_in(std::string_view text, CpuSet& seen)
{
    const std::string list =
        with_commas(std::string(text), [](std::string_view rest) { return is_digit(rest[0]); });
    CpuList cpus;
    for (const std::string_view item : split(list, ',')) {
        const size_t dash = item.find('-');
        if (dash == 0 || dash == item.size() - 1)
            throw bad("the range '{}' lacks an end", item);
        const unsigned first = parse_number(item.substr(0, dash), "CPU", NAGI_MAX_CPUS);
        const unsigned last = dash == std::string_view::npos
                                  ? first
                                  : parse_number(item.substr(dash + 1), "CPU", NAGI_MAX_CPUS);
        if (last < first)
            throw bad("the range '{}' runs backwards", item);
        for (unsigned cpu = first; cpu <= last; cpu++) {
            if (seen[cpu])
                throw bad("CPU {} is listed twice", cpu);
            seen[cpu] = true;
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

void add_item(nagi_amounts& amounts, std::string_view item)
{
    const size_t at = item.find('@');
    const unsigned node =
        at == std::string_view::npos ? 0 : parse_number(item.substr(at + 1), "node", NAGI_MAX_NODES);
    const std::string_view size = trim(item.substr(0, at));
    auto& sum = amounts.bytes[node];
    if (sum == NAGI_ALL_MEMORY || (sum != 0 && means_all(size)))
        throw bad("node {} has both 'all' and another size", node);
    if (means_all(size)) {
        sum = NAGI_ALL_MEMORY;
        return;
    }
    const uint64_t bytes = parse_size(size);
    if (bytes == 0)
        throw bad("the size '{}' is zero", size);
    if (bytes > most_memory - sum)
        throw bad("the size '{}' is more than any machine has", size);
    sum += bytes;
}

nagi_amounts amounts_in(const std::string& text)
{
    const std::string list = with_commas(
        text, [](std::string_view rest) { return is_digit(rest[0]) || means_all(rest.substr(0, 3)); });
    const std::vector<std::string_view> items = split(list, ',');
    nagi_amounts amounts{};
    for (const std::string_view& item : items) {
        if (item.size() <= 3 && std::all_of(item.begin(), item.end(), is_digit) && &item != &items.back())
            throw bad("'{}' has no unit; commas separate sizes, so write decimals with a point", item);
        add_item(amounts, item);
    }
    return amounts;
}

Routes routes_in(const std::string& text)
{
    Routes routes;
    CpuSet seen;
    for (const std::string_view item : split(text, '+')) {
        const size_t colon = item.find(':');
        if (colon == std::string_view::npos)
            throw bad("'{}' must be LWK CPUs, a colon and a Linux CPU, as in 2-5:0", item);
        const unsigned target = parse_number(item.substr(colon + 1), "CPU", NAGI_MAX_CPUS);
        for (const uint32_t cpu : cpus_in(trim(item.substr(0, colon)), seen))
            routes.push_back({cpu, target});
    }
    return routes;
}

void append(std::string& list, const std::string& item) { list += list.empty() ? item : ',' + item; }

std::string exact_size(uint64_t bytes)
{
    if (bytes == NAGI_ALL_MEMORY)
        return "all";
    if (bytes % (1 << 30) == 0)
        return fmt::format("{}G", bytes >> 30);
    return bytes % (1 << 20) == 0 ? fmt::format("{}M", bytes >> 20) : std::to_string(bytes);
}

} // namespace

unsigned parse_number(std::string_view text, std::string_view what, unsigned limit)
{
    text = trim(text);
    if (text.empty())
        throw bad("the {} number is missing", what);
    if (!std::all_of(text.begin(), text.end(), is_digit))
        throw bad("'{}' is not a valid {} number", text, what);
    unsigned number = limit;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (number >= limit)
        throw bad("there is no {} {}: the highest that Nagi allows is {}", what, text, limit - 1);
    return number;
}

bool means_all(std::string_view text)
{
    text = trim(text);
    return text.size() == 3 && strncasecmp(text.data(), "all", 3) == 0;
}

CpuList parse_cpus(std::string_view text)
{
    return parse_list("CPU list", text, [](const std::string& plain) {
        CpuSet seen;
        return cpus_in(plain, seen);
    });
}

std::string format_cpus(const CpuList& cpus)
{
    std::string list;
    for (size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
        while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1)
            last++;
        append(list,
               first == last ? std::to_string(cpus[first]) : fmt::format("{}-{}", cpus[first], cpus[last]));
    }
    return list;
}

nagi_amounts parse_memory(std::string_view text) { return parse_list("memory list", text, amounts_in); }

std::string format_memory(const nagi_amounts& amounts)
{
    std::string list;
    for (const nagi_chunk_status& chunk : one_for_each_node(amounts))
        append(list, fmt::format("{}@{}", exact_size(chunk.size), chunk.node));
    return list;
}

std::string format_chunks(const Chunks& chunks)
{
    std::string list;
    for (const nagi_chunk_status& chunk : chunks)
        append(list, fmt::format("{}@{}", chunk.size, chunk.node));
    return list;
}

nagi_amounts add_up(const Chunks& chunks)
{
    nagi_amounts amounts{};
    for (const nagi_chunk_status& chunk : chunks)
        amounts.bytes[chunk.node] += chunk.size;
    return amounts;
}

Chunks one_for_each_node(const nagi_amounts& amounts)
{
    Chunks chunks;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (amounts.bytes[node] != 0)
            chunks.push_back({amounts.bytes[node], node});
    }
    return chunks;
}

nagi_amounts all_memory()
{
    nagi_amounts amounts;
    std::ranges::fill(amounts.bytes, NAGI_ALL_MEMORY);
    return amounts;
}

bool is_empty(const nagi_amounts& amounts) { return std::ranges::count(amounts.bytes, 0) == NAGI_MAX_NODES; }

Routes parse_routes(std::string_view text) { return parse_list("IKC map", text, routes_in); }

std::string format_routes(Routes routes)
{
    std::ranges::stable_sort(routes, {}, &nagi_route::linux_cpu);
    std::string map;
    for (size_t at = 0; at < routes.size(); at++) {
        const bool is_last = at + 1 == routes.size();
        map += std::to_string(routes[at].cpu);
        if (!is_last && routes[at + 1].linux_cpu == routes[at].linux_cpu)
            map += ',';
        else
            map += fmt::format(":{}{}", routes[at].linux_cpu, is_last ? "" : "+");
    }
    return map;
}

} // namespace nagi::ihk
