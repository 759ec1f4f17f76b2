#include "tools/mcjobs/store/database.h"

#include "tools/mcjobs/text/output.h"

#include <sqlite3.h>

#include <utility>

namespace nagi::jobs {
namespace {

// SQLite's own timeout would wait in silence, and through a Ctrl-C.
struct Waiter {
    const std::string& path;
    bool (*interrupted)();
    bool said_so = false;

    bool wait(int tries)
    {
        constexpr int pause_ms = 20, quiet_tries = 200 / pause_ms, most_tries = 600'000 / pause_ms;
        if (tries == quiet_tries && !std::exchange(said_so, true))
            warn(path + " is in use by an import or another command; waiting for up to 10 minutes");
        sqlite3_sleep(pause_ms);
        return tries < most_tries && !(interrupted && interrupted());
    }
};

} // namespace

void with_database(const std::string& path, bool create, const std::function<void(Database&)>& work,
                   bool (*interrupted)())
try {
    // Even a reader asks to write, since it may have to undo an import that was killed.
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    Waiter waiter{path, interrupted};
    // SQLite gives meanings to names such as ":memory:" and "file:x".
    Database database(path.empty() || path.starts_with('/') ? path : "./" + path, flags);
    sqlite3_busy_handler(
        database.getHandle(),
        [](void* self, int tries) -> int { return static_cast<Waiter*>(self)->wait(tries); }, &waiter);
    database.exec("PRAGMA cache_size = -65536");
    work(database);
} catch (const SQLite::Exception& error) {
    throw std::runtime_error((path.empty() ? "temporary database" : path) + ": " + error.what());
}

} // namespace nagi::jobs
