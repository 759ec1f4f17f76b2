#include "comm/llc/support/settings.h"

#include <charconv>
#include <cstdlib>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "comm/llc/include/llc.h"
#include "comm/llc/support/card.h"
#include "comm/llc/support/error.h"
#include "common/duration.h"
#include "common/size.h"

namespace nagi::llc {
namespace {

std::string text_of(const char* name)
{
    const char* const text = std::getenv(name);
    return boost::trim_copy(std::string(text ? text : ""));
}

std::optional<unsigned> number(const char* name, unsigned least, unsigned most)
{
    const std::string text = text_of(name);
    if (text.empty())
        return std::nullopt;
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < least || value > most)
        fail(EINVAL, "{} is '{}', and must be a number from {} to {}", name, text, least, most);
    return value;
}

// The first word is the default.
size_t choice(const char* name, const std::vector<std::string_view>& words)
{
    const std::string text = text_of(name);
    for (size_t index = 0; index < words.size(); ++index)
        if (text.empty() || boost::iequals(text, words[index]))
            return index;
    fail(EINVAL, "{} is '{}', and must be one of: {}", name, text, fmt::join(words, ", "));
}

template <class Unit> std::optional<Unit> duration(const char* name, const char* bare_unit, double most)
{
    const std::string text = text_of(name);
    if (text.empty())
        return std::nullopt;
    try {
        const bool bare = boost::all(text, boost::is_any_of("0123456789."));
        const double seconds = parse_duration(bare ? text + bare_unit : text);
        if (seconds > most)
            fail(EINVAL, "{} is '{}', and can be at most {}", name, text, format_duration(most));
        return std::chrono::ceil<Unit>(std::chrono::duration<double>(seconds));
    } catch (const std::invalid_argument& error) {
        fail(EINVAL, "{}: {}", name, error.what());
    }
}

std::optional<size_t> threshold(const char* name)
{
    const std::string text = text_of(name);
    if (text.empty() || boost::iequals(text, "auto"))
        return std::nullopt;
    if (boost::iequals(text, "never"))
        return SIZE_MAX;
    try {
        return std::max<size_t>(boost::iequals(text, "always") ? 0 : parse_size(text), LLC_EAGER_SIZE + 1);
    } catch (const std::invalid_argument& error) {
        fail(EINVAL, "{} must be auto, always, never or a size: {}", name, error.what());
    }
}

std::vector<std::string> list(const char* name)
{
    std::vector<std::string> words;
    boost::split(words, text_of(name), boost::is_any_of(",; \t"));
    std::erase(words, "");
    return words;
}

} // namespace

Settings Settings::from_environment()
{
    Settings settings;
    settings.engines = number("LLC_ENGINES", 1, LLC_MAX_ENGINES);
    settings.network_always = choice("LLC_NETWORK", {"auto", "always"}) == 1;
    settings.devices = list("LLC_DEVICES");
    settings.gid_index = number("LLC_GID_INDEX", 0, 255);
    settings.service_level = number("LLC_SERVICE_LEVEL", 0, 15).value_or(0);
    settings.traffic_class = number("LLC_TRAFFIC_CLASS", 0, 255).value_or(0);
    settings.partition_index = number("LLC_PKEY_INDEX", 0, 65535).value_or(0);
    settings.copy = static_cast<CopyMethod>(choice("LLC_COPY", {"xpmem", "cma", "messages"}));
    // A card offers no memory through XPMEM, and would store into an attachment with a trap for each store.
    if (is_on_card)
        settings.copy = std::max(settings.copy, CopyMethod::Cma);
    settings.least_buffered = threshold("LLC_HOST_BUFFER");
    settings.longest_nap = duration<std::chrono::microseconds>("LLC_NAP", "us", 0.1);
    settings.timeout =
        duration<std::chrono::milliseconds>("LLC_TIMEOUT", "s", 86400).value_or(settings.timeout);
    if (settings.timeout < std::chrono::seconds(1))
        fail(EINVAL, "LLC_TIMEOUT must be at least a second");
    return settings;
}

} // namespace nagi::llc
