// What passes between the preloaded library, which knows no MPI, and the build for the program's MPI.
#pragma once

namespace prdma {

using Function = void (*)();

// Sends the call with this name in calls.def to `hook` from now on. Returns MPI's own function.
using Redirect = Function (*)(const char* name, Function hook);

} // namespace prdma

extern "C" [[gnu::visibility("default")]] void prdma_attach(prdma::Redirect redirect);
