// All that a run prints. It goes to stderr, since stdout is the job's. Safe to call from any thread.
#pragma once

#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace nagi::stage {

using Clock = std::chrono::steady_clock;

class Progress {
public:
    explicit Progress(bool quiet);

    void copied(uint64_t bytes);
    void wrote_in_place(uint64_t bytes);
    void arrived();
    // Warns, once for each cause.
    void failed(const std::string& what, const std::exception& cause);
    // For how long nothing has arrived since a failure.
    Clock::duration failing_for() const;
    // Each hold is ended by a call with false. Several may overlap.
    void set_held(bool held);

    // Shown even when quiet.
    void say(const std::string& message);
    // These may be called as often as is convenient.
    void show_inputs(uint64_t done, uint64_t total);
    void show(uint64_t used, uint64_t capacity);
    bool is_quiet() const { return quiet_; }
    bool has_moved_any() const;
    void summarise(const std::string& global);

private:
    bool is_time_to_show();
    void show_line(const std::string& line);
    void print(const std::string& message);

    const bool quiet_;
    const bool terminal_;
    const Clock::time_point start_ = Clock::now();

    mutable std::mutex mutex_;
    Clock::time_point shown_ = start_;
    uint64_t bytes_ = 0;
    uint64_t in_place_ = 0;
    uint64_t files_ = 0;
    unsigned holds_ = 0;
    std::set<std::string> causes_;
    std::optional<Clock::time_point> failing_since_;
    std::optional<Clock::time_point> held_since_;
    Clock::duration held_{};
};

} // namespace nagi::stage
