// The formats that mcjobs reads, and where their contents go.
#pragma once

#include "tools/mcjobs/model/entries.h"
#include "tools/mcjobs/text/dates.h"
#include "tools/mcjobs/text/numbers.h"
#include "tools/mcjobs/text/rows.h"
#include "tools/mcjobs/text/text.h"

#include <functional>

namespace nagi::jobs {

// This one drops everything. A sink rejects a line by throwing std::invalid_argument.
class Sink {
public:
    virtual ~Sink() = default;
    virtual void job(Job&) {}
    virtual void rank(RankRecord&) {}
    virtual void sample(const Sample&) {}
    // A step of a job, the parent of an array, or a sample with no value.
    virtual void skipped() {}
    virtual void bad_line(size_t /*line*/, std::string_view /*cause*/) {}
    // The line was read, but a person should look at it.
    virtual void remark(size_t /*line*/, std::string_view) {}
    virtual void ignored_column(std::string_view) {}
    // A run may start in one day's log and end in another's, so an import keeps these for the next.
    virtual OpenStarts& open_starts() { return open_starts_; }

private:
    OpenStarts open_starts_;
};

// How one file writes its values.
struct Notation {
    Numbers numbers;
    Dates dates;
};

// A reader goes on after a bad line. It throws std::invalid_argument if the whole file is unusable.
using Reader = std::function<void(Lines&, Notation&, Sink&)>;

struct Format {
    std::string_view name;
    Reader read;
};

// Each of these gives a reader if the first lines of a file are in its format, and else an empty one.
using Head = std::vector<std::string>;
Format as_records(const Head& head);
Format as_sacct_json(const Head& head);
Format as_pbs(const Head& head);
Format as_lsf(const Head& head);
Format as_grid_engine(const Head& head);
Format as_swf(const Head& head);
Format as_table_with_header(const Head& head);
Format as_table_with_columns(const Head& head, std::string_view columns);
Format as_samples(const Head& head);

// The format of a file of jobs. Throws std::invalid_argument, with advice, if it is none of them.
Format detect_format(const Head& head, std::string_view columns);

// Reads the head once just to learn the notation, so that a later line can explain an earlier one.
void read_all(const Format& format, Lines& lines, Notation& notation, Sink& sink);

// A title or a header is looked for only this far down.
inline constexpr size_t most_title_lines = 100;

// These skip filler, and report what `read` throws as a bad line.
void each_line(Lines& lines, Sink& sink, const std::function<void(const std::string&)>& read);
void each_json_object(Lines& lines, Sink& sink, const std::function<void(const std::string&)>& read);

template <class Source, class Read> void each_row(Source&& rows, Sink& sink, Read read)
{
    for (Row row;;) {
        try {
            if (!rows.next(row))
                return;
            read(row);
        } catch (const std::invalid_argument& cause) {
            sink.bad_line(rows.line(), cause.what());
        }
    }
}

// Whether the head is JSON, and has an object with this key.
bool is_json_with(const Head& head, std::string_view key);
// What the JSON parser's message says of the cause, without the text that it had read.
std::string_view json_complaint(std::string_view message);

} // namespace nagi::jobs
