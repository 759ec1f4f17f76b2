// A change of several steps must not stop half way, whatever happens to the command that began it.
#pragma once

#include <functional>
#include <vector>

namespace nagi::ihk {

// Calls `work` in a process of its own, and exits with its status. A signal to the command, even SIGKILL,
// reaches that process only as a request to stop, which interrupts its waits.
[[noreturn]] void run_in_worker(const std::function<void()>& work);

// Throws if such a request has come.
void stop_if_asked();
void ignore_requests_to_stop();

// The steps that take back a change. They run last first, unless the change is kept.
class Undo {
public:
    Undo() = default;
    Undo(const Undo&) = delete;
    ~Undo();

    void add(std::function<void()> step) { steps_.push_back(std::move(step)); }
    void keep_change() { steps_.clear(); }

private:
    std::vector<std::function<void()>> steps_;
};

} // namespace nagi::ihk
