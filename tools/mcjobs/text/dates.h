// Moments in time, as schedulers, monitors and spreadsheets write them.
#pragma once

#include "tools/mcjobs/model/job.h"
#include "tools/mcjobs/text/numbers.h"

#include <memory>

namespace nagi::jobs {

enum class DateOrder { Unseen, DayFirst, MonthFirst };

// Reads the dates of one file. One that can be read in only one way (31/01/2024) settles how the
// others are read.
class Dates {
public:
    // For dates that name no zone. Empty means the machine's own, which is what sacct prints.
    explicit Dates(std::string zone = "", DateOrder order = DateOrder::Unseen);
    Dates(const Dates&) = delete;
    Dates& operator=(const Dates&) = delete;
    ~Dates();

    // Seconds since 1970 UTC. In the hour that autumn repeats, it is the first reading that is not
    // before `after`. Throws std::invalid_argument.
    double parse(std::string_view text, Numbers& numbers, double after = unknown);

    // Seconds east of UTC that the last date was taken to be, or unknown if it needed no zone.
    double assumed_offset() const;
    // For a file that says how it writes its dates. An order that is already settled stays.
    void expect(DateOrder order) { order_ = order_ == DateOrder::Unseen ? order : order_; }
    void use_zone(std::string zone);

    // The zone's name, if any date needed it.
    std::string assumed_zone() const;

private:
    struct Calendar;

    double from_number(std::string_view text, Numbers& numbers, double after);
    double from_text(std::string_view text, double after);
    void learn_order(std::string_view text);

    std::unique_ptr<Calendar> calendar_;
    DateOrder order_;
    bool saw_day_numbers_ = false, saw_seconds_ = false;
};

// 2025-03-31T16:59:15Z, with a fraction only if there is one.
std::string format_time(double seconds);

} // namespace nagi::jobs
