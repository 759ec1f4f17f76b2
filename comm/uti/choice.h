// Which threads of an unmodified program become utility threads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nagi::uti {

class Choice {
public:
    // Shell patterns, joined by commas. "mpi" stands for the libraries of Open MPI, PMIx, MPICH and UCX.
    explicit Choice(std::string_view list);

    bool has_name(const char* name) const;

    // A pattern may leave out the folder, and all from ".so" on.
    bool has_library(std::string_view path) const;

private:
    std::vector<std::string> patterns_;
};

} // namespace nagi::uti
