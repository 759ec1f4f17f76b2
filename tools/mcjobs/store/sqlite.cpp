#include "tools/mcjobs/store/sqlite.h"

#include "tools/mcjobs/job.h"
#include "tools/mcjobs/output.h"

#include <sqlite3.h>

#include <stdexcept>
#include <utility>

namespace nagi::jobs {

Database::Database(std::string path, bool create, bool (*interrupted)())
    : path_(std::move(path)), interrupted_(interrupted), handle_(nullptr, sqlite3_close)
{
    // Even a reader asks to write, since it may have to undo an import that was killed.
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    // SQLite gives meanings to names such as ":memory:" and "file:x".
    const std::string name = path_.empty() || path_.starts_with('/') ? path_ : "./" + path_;
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(name.c_str(), &opened, flags, nullptr);
    handle_.reset(opened);
    check(status);
    sqlite3_busy_handler(
        opened, [](void* self, int tries) -> int { return static_cast<Database*>(self)->wait(tries); }, this);
    execute("PRAGMA cache_size = -65536");
}

bool Database::wait(int tries)
{
    constexpr int pause_ms = 20, quiet_tries = 200 / pause_ms, most_tries = 600'000 / pause_ms;
    if (tries == quiet_tries && !std::exchange(said_waiting_, true))
        warn(path_ + " is in use by an import or another command; waiting for up to 10 minutes");
    sqlite3_sleep(pause_ms);
    return tries < most_tries && !(interrupted_ && interrupted_());
}

void Database::check(int status) const
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        throw std::runtime_error((path_.empty() ? "temporary database" : path_) + ": " +
                                 sqlite3_errmsg(handle_.get()));
}

void Database::execute(const std::string& sql)
{
    check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

double Database::number(const std::string& query)
{
    Statement statement(*this, query);
    return statement.step() ? statement.number(0) : unknown;
}

bool Database::changed() const { return sqlite3_changes(handle_.get()) > 0; }
double Database::last_row() const { return static_cast<double>(sqlite3_last_insert_rowid(handle_.get())); }

Statement::Statement(Database& database, const std::string& sql)
    : database_(database), handle_(nullptr, sqlite3_finalize)
{
    sqlite3_stmt* prepared = nullptr;
    database_.check(sqlite3_prepare_v2(database_.handle_.get(), sql.c_str(), -1, &prepared, nullptr));
    handle_.reset(prepared);
}

void Statement::reset()
{
    sqlite3_reset(handle_.get());
    bound_ = 0;
}

// SQLite itself stores a NaN as NULL.
void Statement::bind(double value) { database_.check(sqlite3_bind_double(handle_.get(), ++bound_, value)); }

void Statement::bind(std::string_view text)
{
    database_.check(sqlite3_bind_text(handle_.get(), ++bound_, text.empty() ? nullptr : text.data(),
                                      static_cast<int>(text.size()), SQLITE_STATIC));
}

bool Statement::step()
{
    const int status = sqlite3_step(handle_.get());
    database_.check(status);
    return status == SQLITE_ROW;
}

double Statement::number(int column) const
{
    return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL
               ? unknown
               : sqlite3_column_double(handle_.get(), column);
}

std::string_view Statement::text(int column) const
{
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
    return text ? text : "";
}

} // namespace nagi::jobs
