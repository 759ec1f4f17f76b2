// The module and the LWK's image, which lie in lib/nagi beside the commands' own folder.
#pragma once

#include <string>

namespace nagi::ihk {

// `part` is a path under PREFIX.
std::string installed(const std::string& part);

std::string default_image();

// Takes the module from there or, failing that, from where DKMS put it.
void load_driver();

// Returns false if the module is still in use after a short wait.
bool unload_driver();

} // namespace nagi::ihk
