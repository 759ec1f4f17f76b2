// The part of --stats that mcexec-waits writes.
#pragma once

#include <string>

namespace nagi::record {

class WaitReport {
public:
    // Has the driver sample the job's waits. Throws std::system_error, as does start().
    explicit WaitReport(int ticket);
    WaitReport(const WaitReport&) = delete;
    ~WaitReport();

    int descriptor() const { return descriptor_; }

    // In the recorder's own process.
    void start();

    // Once the job has ended.
    std::string finish() const;

private:
    std::string program_;
    int descriptor_; // Of the samples, and after start() of the report.
};

} // namespace nagi::record
