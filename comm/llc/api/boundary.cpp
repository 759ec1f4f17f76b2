#include "comm/llc/api/boundary.h"

#include <cstdio>

namespace nagi::llc {
namespace {

thread_local std::array<char, 256> last_error;

int keep(int result, const char* cause)
{
    std::snprintf(last_error.data(), last_error.size(), "%s", cause);
    return result;
}

const char* meaning_of(int result)
{
    switch (-result) {
    case EPIPE:
        return "a peer has ended, or has closed its context";
    case EACCES:
        return "the key's region has been deregistered or unmapped";
    case EFAULT:
        return "a buffer is not mapped, here or at the peer";
    case EMSGSIZE:
        return "what the peer sent does not fit the buffer";
    case ECONNRESET:
        return "the peer has freed its side of the transfer";
    default:
        return std::strerror(-result);
    }
}

} // namespace

int report_exception()
{
    try {
        throw;
    } catch (const Error& error) {
        return keep(error.result(), error.what());
    } catch (const std::exception& error) {
        return keep(-ENOMEM, error.what());
    }
}

int report(int result, const Peer* peer)
{
    if (!peer || peer->fate != result)
        return keep(result, meaning_of(result));
    std::snprintf(last_error.data(), last_error.size(), "peer %d is lost: %s", peer->number,
                  peer->cause.c_str());
    return result;
}

} // namespace nagi::llc

const char* llc_error() { return nagi::llc::last_error.data(); }
