// The lines of `mcexec --record`, which docs/job-records.md defines.
#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace nagi::jobs {
namespace {

constexpr double record_version = 1, largest = 1e24;

// Picks a record's fields as the parser meets them. Building a tree first would take twice as long.
class RecordParser : public nlohmann::json_sax<nlohmann::json> {
public:
    RankRecord parse(const std::string& text)
    {
        nlohmann::json::sax_parse(text, this);
        if (known(version_) && version_ != record_version)
            throw std::invalid_argument(
                fmt::format("the record has version {}, and this mcjobs reads 1", version_));
        if (!complaint_.empty())
            throw std::invalid_argument(complaint_);
        for (const auto& [name, present] : {std::pair{"nagi_record", known(version_)},
                                            {"host", !record_.host.empty()},
                                            {"pid", known(record_.pid)},
                                            {"user", !job_.user.empty()},
                                            {"start", known(job_.start)},
                                            {"end", known(job_.end)}})
            if (!present)
                throw std::invalid_argument(fmt::format("the record has no {}", name));
        complete_times(job_);
        job_.cpu_seconds = user_seconds_ + known_or(system_seconds_, 0);
        if (!record_.cores.empty())
            job_.core_seconds = static_cast<double>(record_.cores.size()) * (job_.end - job_.start);
        if (known(exit_code_) || known(signal_))
            job_.state = exit_code_ == 0 ? "COMPLETED" : "FAILED";
        return std::move(record_);
    }

    bool null() override { return true; }
    bool boolean(bool) override { return depth_ != 1 || (!text_field() && !number_field()) || wrong_type(); }
    bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
    bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
    bool number_float(double value, const std::string&) override { return number(value); }
    bool binary(binary_t&) override { return true; }
    bool start_array(size_t) override { return descend(); }
    bool start_object(size_t) override { return descend(); }
    bool end_array() override { return --depth_, true; }
    bool end_object() override { return --depth_, true; }

    bool key(std::string& name) override
    {
        if (depth_ <= 2)
            (depth_ == 1 ? key_ : inner_key_) = name;
        return true;
    }

    bool string(std::string& value) override
    {
        if (depth_ == 2 && key_ == "command" && job_.name.empty())
            job_.name = tidy(value);
        else if (std::string* field = depth_ == 1 ? text_field() : nullptr)
            *field = plain(value);
        else if (number_field())
            return wrong_type();
        return true;
    }

    bool parse_error(size_t at, const std::string&, const nlohmann::json::exception& error) override
    {
        throw std::invalid_argument(fmt::format("bad JSON at byte {}: {}", at, json_complaint(error.what())));
    }

private:
    std::string* text_field()
    {
        return key_ == "host"     ? &record_.host
               : key_ == "user"   ? &job_.user
               : key_ == "job_id" ? &job_.job_id
                                  : nullptr;
    }

    double* number_field()
    {
        using Entry = std::pair<std::string_view, double*>;
        if (depth_ == 2 && (key_ == "read" || key_ == "write")) {
            const bool read = key_ == "read";
            return inner_key_ == "bytes"       ? (read ? &job_.read_bytes : &job_.write_bytes)
                   : inner_key_ == "peak_rate" ? (read ? &job_.read_max : &job_.write_max)
                                               : nullptr;
        }
        if (depth_ == 1)
            for (const auto& [name, field] : {Entry{"nagi_record", &version_},
                                              {"pid", &record_.pid},
                                              {"start", &job_.start},
                                              {"end", &job_.end},
                                              {"exit_code", &exit_code_},
                                              {"signal", &signal_},
                                              {"user_seconds", &user_seconds_},
                                              {"system_seconds", &system_seconds_},
                                              {"peak_memory_bytes", &job_.memory_bytes},
                                              {"linux_wait_seconds", &job_.linux_wait},
                                              {"interrupts", &job_.interrupts},
                                              {"float_operations", &record_.operations},
                                              {"memory_read_bytes", &record_.memory_read_bytes}})
                if (key_ == name)
                    return field;
        return nullptr;
    }

    double* call_total()
    {
        return key_ == "local_calls"       ? &job_.local_calls
               : key_ == "forwarded_calls" ? &job_.forwarded_calls
                                           : nullptr;
    }

    bool number(double value)
    {
        if (double* field = number_field())
            *field = value;
        else if (std::string* text = depth_ == 1 ? text_field() : nullptr)
            *text = fmt::format("{}", value);
        else if (depth_ == 2 && key_ == "cores")
            record_.cores.push_back(value);
        else if (double* total = depth_ == 2 ? call_total() : nullptr)
            *total += value;
        else
            return true;
        return (value >= 0 && value <= largest) || complain("is negative or too large");
    }

    bool descend()
    {
        if (number_field() || (depth_ == 1 && text_field()))
            wrong_type();
        if (double* total = depth_ == 1 ? call_total() : nullptr)
            *total = 0;
        ++depth_;
        return true;
    }

    bool wrong_type() { return complain(number_field() ? "must be a number" : "must be a string"); }

    // Parsing goes on, since a newer version is the better explanation.
    bool complain(std::string_view cause)
    {
        if (complaint_.empty())
            complaint_ = fmt::format("{} {}", key_, cause);
        return true;
    }

    RankRecord record_;
    Job& job_ = record_.job;
    double version_ = unknown, exit_code_ = unknown, signal_ = unknown;
    double user_seconds_ = unknown, system_seconds_ = unknown;
    size_t depth_ = 0;
    std::string key_, inner_key_, complaint_;
};

void read_records(Lines& lines, Notation&, Sink& sink)
{
    each_json_object(lines, sink, [&](const std::string& text) {
        RankRecord record = RecordParser().parse(text);
        sink.rank(record);
    });
}

} // namespace

Format as_records(const Head& head)
{
    const auto first = std::find_if_not(head.begin(), head.end(), is_filler);
    if (first == head.end())
        return {};
    if (trim(*first) == "[" || first->starts_with("[{"))
        throw std::invalid_argument("it is a JSON array; records stand one to a line, as from jq -c '.[]'");
    const auto is_record = [](std::string_view line) { return line.starts_with(R"({"nagi_record")"); };
    if (!trim(*first).starts_with('{') && std::none_of(first, head.end(), is_record))
        return {};
    return {"record", read_records};
}

} // namespace nagi::jobs
