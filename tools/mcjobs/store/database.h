// SQLiteCpp, with NULL for a number that is unknown and for a text that is empty.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <SQLiteCpp/Database.h>

namespace nagi::jobs {

using SQLite::Database;

// Opens it for the length of `work`, and names it in SQLite's errors. A transaction left open is undone.
// An empty path gives a temporary one. While another command holds the file it waits, unless `interrupted`.
void with_database(const std::string& path, bool create, const std::function<void(Database&)>& work,
                   bool (*interrupted)() = nullptr);

class Statement {
public:
    Statement(Database& database, const std::string& sql) : statement_(database, sql) {}

    // Starts again with these first parameters. Text is not copied, and must outlive the steps.
    template <class... Values> Statement& with(const Values&... values)
    {
        statement_.tryReset();
        bound_ = 0;
        (bind(values), ...);
        return *this;
    }
    // SQLite itself stores a NaN as NULL.
    void bind(double value) { statement_.bind(++bound_, value); }
    void bind(const std::string& text)
    {
        text.empty() ? statement_.bind(++bound_) : statement_.bindNoCopy(++bound_, text);
    }
    void bind(std::string&&) = delete;

    // False when there are no more rows.
    bool step() { return statement_.executeStep(); }
    double number(int column) const
    {
        return statement_.isColumnNull(column) ? unknown : statement_.getColumn(column).getDouble();
    }
    std::string_view text(int column) const { return statement_.getColumn(column).getText(); }

private:
    SQLite::Statement statement_;
    int bound_ = 0;
};

} // namespace nagi::jobs
