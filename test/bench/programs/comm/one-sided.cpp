// usage: one-sided put|get COUNT [SERVER_ADDRESS]
//
// The work of ib_write_bw or ib_read_bw through LLC: COUNT operations of 64 KiB on one buffer, with up to 128
// under way. As there, the side without an address serves on TCP port 18515, and sleeps while the other
// measures.
#include "test/bench/programs/comm/checked_llc.h"
#include "test/bench/programs/comm/stamps.h"
#include "test/bench/programs/window.h"

#include <arpa/inet.h>
#include <array>
#include <string_view>
#include <unistd.h>
#include <vector>

namespace {

using namespace bench;

constexpr uint16_t port = 18515;
constexpr size_t bytes = 64 << 10, depth = 128;

struct Card {
    llc_address address;
    llc_key key;
};

int connect_sides(const char* server)
{
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
    const auto* const name = reinterpret_cast<const sockaddr*>(&place);
    const int link = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    require(link >= 0, "socket");
    if (server) {
        if (inet_pton(AF_INET, server, &place.sin_addr) != 1)
            errx(2, "'%s' is not an IPv4 address", server);
        require(connect(link, name, sizeof place) == 0, server);
        return link;
    }
    require(setsockopt(link, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0, "setsockopt");
    require(bind(link, name, sizeof place) == 0 && listen(link, 1) == 0, "listening");
    const int accepted = accept(link, nullptr, nullptr);
    require(accepted >= 0, "accept");
    close(link);
    return accepted;
}

// Returns once the other side has called it too.
Card swap_cards(int link, Card card)
{
    if (write(link, &card, sizeof card) != sizeof card ||
        recv(link, &card, sizeof card, MSG_WAITALL) != sizeof card)
        errx(1, "the other side has gone");
    return card;
}

void stream(llc_context* llc, unsigned count, auto start)
{
    std::array<llc_request*, depth> requests{};
    for (unsigned index = 0; index < count + depth; index++) {
        llc_request*& request = requests[index % depth];
        checked(llc_wait(llc, request, nullptr));
        request = nullptr;
        if (index < count)
            checked(start(&request));
    }
}

} // namespace

int main(int argc, char** argv)
{
    const std::string_view operation = argc == 3 || argc == 4 ? argv[1] : "";
    if (operation != "put" && operation != "get")
        errx(2, "usage: one-sided put|get COUNT [SERVER_ADDRESS]");
    const unsigned count = parse_count(argv[2]);
    const bool puts = operation == "put", measures = argc == 4, is_source = puts == measures;

    std::vector<uint64_t> buffer(bytes / sizeof(uint64_t));
    llc_context* llc = nullptr;
    llc_region* region = nullptr;
    Card ours{};
    checked(llc_open(&llc));
    checked(llc_own_address(llc, &ours.address));
    checked(llc_register(llc, buffer.data(), bytes, 0, &region, &ours.key));
    const int link = connect_sides(argv[3]);
    const Card theirs = swap_cards(link, ours);
    const int peer = checked(llc_add_peer(llc, &theirs.address));
    const auto start = [&](llc_request** request) {
        return puts ? llc_put(llc, peer, &theirs.key, 0, buffer.data(), bytes, request)
                    : llc_get(llc, peer, &theirs.key, 0, buffer.data(), bytes, request);
    };

    // The rehearsal connects, which perftest too does before it starts its clock.
    Window window;
    for (const Window::Kind kind : {Window::Rehearsal, Window::Measurement}) {
        const uint64_t first = first_word(1 + kind, 0);
        if (is_source)
            stamp(buffer, first);
        swap_cards(link, ours);
        if (measures) {
            window.begin(kind);
            stream(llc, kind == Window::Rehearsal ? 4 : count, start);
            window.end();
        }
        swap_cards(link, ours);
        require_right_data(has_stamp(buffer, first));
    }
    if (measures)
        window.print(count);
    checked(llc_close(llc));
}
