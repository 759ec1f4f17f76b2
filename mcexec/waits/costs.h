// Adds up samples of waits by what was waited for, and where.
#pragma once

#include <map>
#include <string>

#include "ihk/abi/waits.h"

namespace nagi::waits {

// Where in the program a thread was.
struct Place {
    std::string text; // Empty if it is not known.
    bool is_in_loader = false;
    bool lacks_lines = false;
};

enum class Cause { Call, FileFault, Loading, Signal, Shortage, Watcher, OtherFault };

// Its sums are estimates.
struct Cost {
    Cause cause;
    std::string call; // The name, if the cause is one.
    Place place;
    double seconds = 0;
    double count = 0;
    double results = 0;                  // Their sum, which for a read or a write is bytes.
    std::map<std::string, double> files; // Seconds for each.

    // The one that took at least half of the time, if any did.
    std::string main_file() const;
};

class Costs {
public:
    void add(const nagi_wait_sample& sample, const Place& place);

    // For a person. It is empty if there was no sample.
    std::string report() const;

private:
    std::map<std::tuple<Cause, std::string, std::string>, Cost> costs_;
};

} // namespace nagi::waits
