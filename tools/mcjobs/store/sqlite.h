// Owners for SQLite's handles. Errors become exceptions, and NULL stands for unknown or empty.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace nagi::jobs {

class Database {
public:
    // An empty path gives a temporary one. Closing undoes a transaction that is still open.
    // While another command holds the file it says so and waits, unless `interrupted`.
    Database(std::string path, bool create, bool (*interrupted)() = nullptr);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;

    void execute(const std::string& sql);
    double number(const std::string& query);
    // Of the last statement.
    bool changed() const;
    double last_row() const;

private:
    friend class Statement;
    void check(int status) const;
    bool wait(int tries);

    std::string path_;
    bool (*interrupted_)();
    bool said_waiting_ = false;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

class Statement {
public:
    Statement(Database& database, const std::string& sql);

    // Starts again with these first parameters. Text is not copied, and must outlive the steps.
    template <class... Values> Statement& with(const Values&... values)
    {
        reset();
        (bind(values), ...);
        return *this;
    }
    void bind(double value);
    void bind(std::string_view text);

    // False when there are no more rows.
    bool step();
    double number(int column) const;
    std::string_view text(int column) const;

private:
    void reset();

    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
    int bound_ = 0;
};

} // namespace nagi::jobs
