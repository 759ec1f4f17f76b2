#include "base/bpf.h"

#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

using Program = std::vector<sock_filter>;

uint32_t run(const Program& program, const seccomp_data& call = {})
{
    return bpf::Machine(call).run(program, program.size());
}

constexpr sock_filter give_seven = BPF_STMT(BPF_RET | BPF_K, 7);

TEST(Bpf, ReadsTheCall)
{
    const seccomp_data call{39, 62, 0, {0, 0x5'0000'0004}};
    const auto word_at = [&](uint32_t offset) {
        return run({BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset), BPF_STMT(BPF_RET | BPF_A, 0)}, call);
    };
    EXPECT_EQ(word_at(offsetof(seccomp_data, nr)), 39);
    EXPECT_EQ(word_at(offsetof(seccomp_data, args[1]) + 4), 5);
}

TEST(Bpf, AProgramThatIsNotValidKills)
{
    EXPECT_EQ(run({give_seven}), 7);
    EXPECT_EQ(run({}), 0);
    EXPECT_EQ(run({BPF_STMT(BPF_LD | BPF_W | BPF_ABS, sizeof(seccomp_data)), give_seven}), 0);
    EXPECT_EQ(run({BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0), give_seven}), 0);
    EXPECT_EQ(run({BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), give_seven}), 0);
}

class BpfTest : public Seeded {
protected:
    sock_filter any_step()
    {
        constexpr std::array<uint16_t, 9> operations{BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
                                                     BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH};
        constexpr std::array<uint16_t, 4> tests{BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
        constexpr std::array<uint16_t, 8> moves{
            BPF_LD | BPF_IMM, BPF_LDX | BPF_IMM, BPF_LD | BPF_MEM,   BPF_LDX | BPF_MEM,
            BPF_ST,           BPF_STX,           BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA};
        const uint16_t source = below(2) ? BPF_X : BPF_K;
        const auto small = static_cast<uint32_t>(1 + below(31));
        const auto skip = [&] { return static_cast<uint8_t>(below(3)); };
        switch (below(4)) {
        case 0:
            return {static_cast<uint16_t>(BPF_JMP | tests[below(tests.size())] | source), skip(), skip(),
                    small};
        case 1:
            return {moves[below(moves.size())], 0, 0, 1};
        default:
            return {static_cast<uint16_t>(BPF_ALU | operations[below(operations.size())] | source), 0, 0,
                    small};
        }
    }
};

// Linux runs the same language on sockets, where the result is how much of a packet arrives.
TEST_P(BpfTest, ComputesWhatLinuxDoes)
{
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    for (int round = 0; round < 30; round++) {
        Program program{BPF_STMT(BPF_LD | BPF_IMM, 77), BPF_STMT(BPF_LDX | BPF_IMM, 3), BPF_STMT(BPF_ST, 1)};
        for (int step = 0; step < 12; step++)
            program.push_back(any_step());
        program.insert(program.end(), 3, BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xff));
        program.push_back(BPF_STMT(BPF_RET | BPF_A, 0));
        const sock_fprog whole{static_cast<uint16_t>(program.size()), program.data()};
        ASSERT_EQ(setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_FILTER, &whole, sizeof whole), 0);
        std::array<char, 256> packet{};
        ASSERT_EQ(write(ends[0], packet.data(), packet.size()), packet.size());
        EXPECT_EQ(run(program), std::max<ssize_t>(read(ends[1], packet.data(), packet.size()), 0));
    }
    close(ends[0]);
    close(ends[1]);
}

TEST_P(BpfTest, AnyBytesAreSafeToRun)
{
    for (int round = 0; round < 200; round++) {
        Program program(below(20));
        for (sock_filter& step : program) {
            step = {static_cast<uint16_t>(below(256)), static_cast<uint8_t>(below(4)), 0,
                    static_cast<uint32_t>(below(2) ? below(70) : below(UINT32_MAX))};
        }
        std::erase_if(program, [](sock_filter step) { return BPF_CLASS(step.code) == BPF_RET; });
        EXPECT_EQ(run(program), 0);
    }
}

RUN_WITH_SEEDS(BpfTest);

} // namespace
} // namespace nagi
