// Numbers and their units, as schedulers, people and spreadsheets write them.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <optional>

namespace nagi::jobs {

// Empty, "Unknown", "N/A", "UNLIMITED", -1 and the like.
bool means_unknown(std::string_view text);

// How many base units "GB", "h", "kW" or "percent" is, if it is a unit of that kind.
std::optional<double> unit_size(Kind kind, std::string_view unit);

enum class DecimalMark : char { Unseen = 0, Point = '.', Comma = ',' };

// Reads the numbers of one file. A number that can be read in only one way (0,5) settles how the
// others (1,234) are read. Everything here throws std::invalid_argument with the cause.
class Numbers {
public:
    explicit Numbers(DecimalMark mark = DecimalMark::Unseen) : mark_(mark) {}

    double number(std::string_view text);
    // Never negative. A unit in the text overrides `unit`, which is the column's.
    double quantity(Kind kind, std::string_view text, double unit = 1);

private:
    double digits(std::string_view text, bool whole);
    char decimal_mark(std::string_view text, bool whole);

    DecimalMark mark_;
    bool assumed_point_ = false; // in 1.234, before any number had settled the mark
};

// For options and settings, where there is no file to learn from.
double parse_quantity(Kind kind, std::string_view text);

// A job id that a spreadsheet took for a number (1,234 or 1234.0 or 1.234E+3), as it was before.
std::string restore_id(std::string id);

// Slurm's [DD-[HH:]]MM:SS, in which two parts are minutes and seconds.
double parse_slurm_clock(std::string_view text);

} // namespace nagi::jobs
