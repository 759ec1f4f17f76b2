// Seeded sequences of calls on memory, each compared with a plain list of pages.
#include "test/machine/programs.h"

namespace sim {
namespace {

// Three blocks of 2 MiB. The pages that count lie around their edges, and each stands for those up to the
// next.
constexpr size_t one = nagi::pages_per_large_page, two = 2 * one, three = 3 * one;
constexpr std::array<size_t, 14> edges{0,       1,   2,       3,       one - 1,   one,   one + 1,
                                       two - 1, two, two + 1, two + 2, three - 1, three, three + 1};

struct Page {
    bool is_mapped = false, is_linuxs = false, is_locked = false, is_wiped_by_fork = false;
    uint32_t rights = 0;
    long value = 0;
};

class Sequence {
public:
    explicit Sequence(unsigned index = 0) : arena_(0x4000'0000 + index * 8 * mebibyte) {}

    void play(unsigned steps, bool may_fork)
    {
        for (unsigned step = 0; step < steps; step++) {
            first_ = below(pages_.size());
            end_ = first_ + 1 + below(pages_.size() - first_);
            constexpr std::array moves{&Sequence::map,     &Sequence::map,     &Sequence::unmap,
                                       &Sequence::protect, &Sequence::discard, &Sequence::advise,
                                       &Sequence::lock,    &Sequence::move};
            if (may_fork && one_in(12))
                fork();
            else
                (this->*moves[below(moves.size())])();
            for (unsigned access = below(8); access > 0; access--)
                use(below(pages_.size()));
        }
        for (size_t place = 0; place < pages_.size(); place++)
            EQ(try_load(address_of(place)), pages_[place].rights != 0 ? pages_[place].value : -SIGSEGV);
    }

private:
    uint64_t address_of(size_t place) const { return arena_ + edges[place] * page_size; }
    uint64_t start() const { return address_of(first_); }
    size_t size() const { return address_of(end_) - start(); }
    std::span<Page> chosen() { return std::span(pages_).subspan(first_, end_ - first_); }

    // Shortens the choice to pages that are mapped alike.
    bool choose_mapped()
    {
        const Page& first = pages_[first_];
        size_t end = first_;
        while (end < end_ && pages_[end].is_mapped && pages_[end].is_linuxs == first.is_linuxs &&
               pages_[end].is_locked == first.is_locked)
            end++;
        end_ = end;
        return end_ != first_;
    }

    void use(size_t place)
    {
        Page& page = pages_[place];
        const uint64_t address = address_of(place);
        const bool by_linux = one_in(3);
        const long refusal = by_linux ? -EFAULT : -SIGSEGV;
        if (one_in(2)) {
            EQ(by_linux ? load_by_linux(address) : try_load(address),
               page.rights != 0 ? page.value : refusal);
            return;
        }
        const long value = 1 + static_cast<long>(below(1 << 30));
        EQ(by_linux ? store_by_linux(address, value) : try_store(address, value),
           page.rights & PROT_WRITE ? 0 : refusal);
        page.value = page.rights & PROT_WRITE ? value : page.value;
    }

    void map()
    {
        const bool is_file = size() < 8 * page_size && one_in(2);
        constexpr std::array<uint32_t, 4> kinds{0, MAP_NORESERVE, MAP_POPULATE, MAP_STACK};
        map_at(start(), size(), is_file ? MAP_PRIVATE : anonymous | kinds[below(kinds.size())],
               is_file ? new_file() : -1);
        std::ranges::fill(chosen(), Page{.is_mapped = true, .is_linuxs = is_file, .rights = read_write});
    }

    void unmap()
    {
        sim::unmap(start(), size());
        std::ranges::fill(chosen(), Page{});
    }

    void protect()
    {
        const uint32_t rights =
            std::array{uint32_t{PROT_NONE}, uint32_t{PROT_READ}, read_write, read_write}[below(4)];
        const auto hole = std::ranges::find(chosen(), false, &Page::is_mapped);
        EQ(call(__NR_mprotect, start(), size(), rights), hole == chosen().end() ? 0 : -ENOMEM);
        std::for_each(chosen().begin(), hole, [&](Page& page) { page.rights = rights; });
    }

    void discard()
    {
        if (!choose_mapped() || pages_[first_].is_linuxs)
            return;
        EQ(call(__NR_madvise, start(), size(), MADV_DONTNEED), pages_[first_].is_locked ? -EINVAL : 0);
        for (Page& page : chosen())
            page.value = page.is_locked ? page.value : 0;
    }

    // None of these may change what a page holds.
    void advise()
    {
        constexpr std::array kinds{MADV_HUGEPAGE,      MADV_NOHUGEPAGE,     MADV_COLLAPSE,
                                   MADV_COLD,          MADV_PAGEOUT,        MADV_WILLNEED,
                                   MADV_POPULATE_READ, MADV_POPULATE_WRITE, MADV_WIPEONFORK};
        const int advice = kinds[below(kinds.size())];
        if (!choose_mapped() || (advice == MADV_WIPEONFORK && pages_[first_].is_linuxs))
            return;
        const long result = call(__NR_madvise, start(), size(), advice);
        CHECK(result == 0 || result == -EINVAL || result == -EAGAIN);
        for (Page& page : chosen())
            page.is_wiped_by_fork |= advice == MADV_WIPEONFORK;
    }

    void lock()
    {
        if (!choose_mapped())
            return;
        const bool locks = one_in(2), later = one_in(2);
        const bool cannot_back =
            locks && !later && std::ranges::count(chosen(), PROT_NONE, &Page::rights) != 0;
        EQ(call(locks ? __NR_mlock2 : __NR_munlock, start(), size(), later ? MLOCK_ONFAULT : 0),
           cannot_back ? -ENOMEM : 0);
        for (Page& page : chosen())
            page.is_locked = locks;
    }

    // There and back again. It fails if the range is not one region.
    void move()
    {
        if (!choose_mapped())
            return;
        const uint64_t away = 2 * arena_ + (one_in(2) ? start() % large_page_size : below(9) * page_size);
        const long moved = call(__NR_mremap, start(), size(), size(), MREMAP_MAYMOVE | MREMAP_FIXED, away);
        if (moved == -EFAULT)
            return;
        EQ(moved, away);
        EQ(try_load(start()), -SIGSEGV);
        EQ(try_load(away), pages_[first_].rights != 0 ? pages_[first_].value : -SIGSEGV);
        EQ(call(__NR_mremap, away, size(), size(), MREMAP_MAYMOVE | MREMAP_FIXED, start()), start());
    }

    void fork()
    {
        Sequence copy = *this;
        for (Page& page : copy.pages_) {
            page.is_locked = false;
            page.value = page.is_wiped_by_fork ? 0 : page.value;
        }
        const int child = sim::fork([copy]() mutable { copy.play(4, false); });
        play(4, false);
        expect_status(child, 0);
    }

    uint64_t arena_;
    std::array<Page, edges.size() - 1> pages_{};
    size_t first_ = 0, end_ = 0;
};

// What Linux may do to a process at any time, and the program must not notice.
void disturb(Space& space)
{
    switch (below(5)) {
    case 0:
        space.order(NAGI_SHED, {one_in(4)});
        break;
    case 1:
        space.order(NAGI_FORGET_USE, {one_in(2) ? NAGI_USE_WRITES : NAGI_USE_REFERENCES});
        break;
    case 2:
        space.let_go({UserAddr{0}, UserAddr{window_end}});
        break;
    case 3:
        space.revoke({UserAddr{0}, UserAddr{window_end}});
        break;
    default:
        drain_quarantine();
    }
    pass_time(below(4 * millisecond));
}

} // namespace

SCENARIO(random_calls_keep_every_byte, 60)
{
    run([] { Sequence().play(30, true); });
}

SCENARIO(random_calls_keep_every_byte_with_far_memory, 40)
{
    run({.flags = NAGI_JOB_FAR_MEMORY | one_in(3) * uint64_t{NAGI_JOB_ONE_TABLE}},
        [] { Sequence().play(30, true); });
}

SCENARIO(threads_make_random_calls_while_linux_disturbs_them, 30, {.nodes = 2, .mebibytes = 160})
{
    run({.flags = one_in(3) * uint64_t{NAGI_JOB_FAR_MEMORY}}, [] {
        const Meanwhile disturber([] { disturb(spaces[below(spaces.size())]); });
        in_threads(3, [](unsigned index) { Sequence(index).play(12, true); });
    });
}

} // namespace sim
