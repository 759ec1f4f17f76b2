#include "test/bench/programs/comm/checked_llc.h"
#include "test/bench/programs/comm/library.h"

#include <random>

namespace bench {
namespace {

class LlcPattern final : public Pattern {
public:
    LlcPattern(llc_context* llc, std::span<const Transfer> receives, std::span<const Transfer> sends)
        : llc_(llc)
    {
        for (const auto& [peer, tag, words] : receives)
            checked(llc_declare_receive(llc, static_cast<int>(peer), tag, words.data(), words.size_bytes(),
                                        &transfers_.emplace_back()));
        for (const auto& [peer, tag, words] : sends)
            checked(llc_declare_send(llc, static_cast<int>(peer), tag, words.data(), words.size_bytes(),
                                     &transfers_.emplace_back()));
        checked(llc_pattern_create(llc, transfers_.data(), transfers_.size(), &pattern_));
    }

    ~LlcPattern() override
    {
        checked(llc_pattern_free(llc_, pattern_));
        for (llc_transfer* transfer : transfers_)
            checked(llc_transfer_free(llc_, transfer));
    }

    void start() override { checked(llc_pattern_start(llc_, pattern_)); }
    bool test() override { return checked(llc_pattern_test(llc_, pattern_)) != LLC_PENDING; }

private:
    llc_context* llc_;
    std::vector<llc_transfer*> transfers_;
    llc_pattern* pattern_ = nullptr;
};

class Llc final : public Library {
public:
    explicit Llc(Meeting& meeting)
    {
        checked(llc_open(&llc_));
        checked(llc_own_address(llc_, &address_));
        meeting.join(std::as_bytes(std::span(address_.words)));
        for (unsigned rank = 0; rank < meeting.ranks(); rank++)
            checked(llc_add_peer(llc_, static_cast<const llc_address*>(meeting.address_of(rank))));
    }

    ~Llc() override { checked(llc_close(llc_)); }

    void send(unsigned peer, Words words) override
    {
        checked(llc_send(llc_, static_cast<int>(peer), 0, words.data(), words.size_bytes(), nullptr));
    }

    void receive(unsigned peer, Words words) override
    {
        checked(llc_receive(llc_, static_cast<int>(peer), 0, 0, words.data(), words.size_bytes(), nullptr));
    }

    std::unique_ptr<Pattern> declare(std::span<const Transfer> receives,
                                     std::span<const Transfer> sends) override
    {
        return std::make_unique<LlcPattern>(llc_, receives, sends);
    }

    std::optional<Traffic> traffic() override
    {
        llc_counters counters;
        checked(llc_read_counters(llc_, &counters));
        return Traffic{counters.rendezvous,
                       counters.caller_bytes,
                       {counters.engine_bytes, counters.engine_bytes + counters.engines}};
    }

    // An address's first word is its context's identity.
    bool add_idle_peer() override
    {
        llc_address stranger = address_;
        stranger.words[0] = identities_();
        const int known = checked(llc_size(llc_));
        if (checked(llc_add_peer(llc_, &stranger)) != known)
            errx(1, "a new address did not make a new peer");
        return true;
    }

private:
    llc_context* llc_ = nullptr;
    llc_address address_{};
    std::mt19937_64 identities_;
};

} // namespace

std::unique_ptr<Library> Library::open(Meeting& meeting) { return std::make_unique<Llc>(meeting); }

} // namespace bench
