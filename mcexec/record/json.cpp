#define JSON_NO_IO // Streams would slow the start of every mcexec.
#include <nlohmann/json.hpp>

#include <cmath>

#include "mcexec/record/record.h"

namespace nagi::record {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

double to_microseconds(double seconds) { return std::round(seconds * 1e6) / 1e6; }

Json describe(const Transfer& transfer)
{
    return {{"bytes", transfer.bytes},
            {"mean_rate", std::round(transfer.mean_rate * 100) / 100},
            {"peak_rate", std::round(transfer.peak_rate * 100) / 100}};
}

Json describe(const std::vector<CallCount>& calls)
{
    Json counts = Json::object();
    for (const CallCount& call : calls)
        counts[call.name] = call.count;
    return counts;
}

Json describe(const std::vector<MemoryPeak>& memory)
{
    Json peaks = Json::array();
    for (const MemoryPeak& peak : memory)
        peaks.push_back({{"node", peak.node}, {"page_size", peak.page_size}, {"peak_bytes", peak.bytes}});
    return peaks;
}

Json describe(const Record& record)
{
    const Origin& origin = record.origin;
    Json json = {{"nagi_record", format_version}, {"host", origin.host}, {"pid", origin.pid},
                 {"user", origin.user},           {"uid", origin.uid},   {"command", origin.command}};
    const auto add_if_known = [&](const char* name, const auto& value) {
        if (value)
            json[name] = *value;
    };
    add_if_known("job_id", origin.job_id);
    add_if_known("rank", origin.rank);
    json["start"] = to_microseconds(record.start);
    json["end"] = to_microseconds(record.end);
    add_if_known("exit_code", record.exit_code);
    add_if_known("signal", record.signal);
    add_if_known("card", origin.card);
    json["cores"] = origin.cores;
    json["user_seconds"] = to_microseconds(record.cpu_seconds);
    json["peak_memory_bytes"] = record.peak_memory;
    json["memory"] = describe(record.memory);
    json["read"] = describe(record.read);
    json["write"] = describe(record.write);
    json["local_calls"] = describe(record.local_calls);
    json["forwarded_calls"] = describe(record.forwarded_calls);
    json["linux_wait_seconds"] = to_microseconds(record.linux_wait_seconds);
    json["interrupts"] = record.interrupts;
    add_if_known("float_operations", record.work.operations);
    add_if_known("memory_read_bytes", record.work.bytes_read);
    return json;
}

// The words within the first `room` bytes of the command, where each word also takes one for its end.
std::vector<std::string> shorten(const std::vector<std::string>& command, size_t room)
{
    std::vector<std::string> start;
    for (auto word = command.begin(); word != command.end() && room > 0; ++word) {
        start.push_back(word->substr(0, room));
        room -= std::min(room, word->size() + 1);
    }
    return start;
}

} // namespace

std::string to_json_line(const Record& record)
{
    Json json = describe(record);
    const auto print = [&] { return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; };
    std::string line = print();
    // Escapes make a byte take up to six, so the right length is found by trial.
    for (size_t room = longest_line; line.size() > longest_line && room > 0;) {
        room = room * 3 / 4;
        json["command"] = shorten(record.origin.command, room);
        line = print();
    }
    return line;
}

} // namespace nagi::record
