// Maps a program's files into the proxy, and tells the LWK the layout. No ELF is parsed in ring 0.
#include <linux/prctl.h>
#include <sys/mman.h>

#include <cstring>

#include "arch/this/proxy/executable.h"
#include "mcexec/include/nagi/pvas.h"
#include "mcexec/program/vdso.h"
#include "mcexec/proxy/launch.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"

namespace nagi {
namespace {

constexpr size_t gibibyte = size_t{1} << 30, tebibyte = size_t{1} << 40;
constexpr UserAddr usual_program_base{align_down(arch::highest_address / 3 * 2)};

// For the stack and for the heap of each copy, if there are several.
constexpr size_t room_of_a_copy = 16 * gibibyte;
static_assert(PVAS_MAX_SIZE == NAGI_MAX_COPIES && sizeof(pvas_group) <= page_size);

class Randomiser {
public:
    // Linux has randomised the proxy's own stack exactly if it would have the program's.
    explicit Randomiser(const Launch& launch)
    {
        if (align_up(launch.auxiliary_value(AT_EXECFN)) != arch::highest_address)
            linux_call(SYS_getrandom, numbers_.data(), sizeof numbers_, 0);
    }

    // Whole pages, below the limit.
    size_t below(size_t limit) { return align_down(numbers_[next_++] % limit); }

private:
    std::array<uint64_t, 4> numbers_{};
    size_t next_ = 0;
};

uint32_t rights_of(const Elf64_Phdr& segment)
{
    return (segment.p_flags & PF_R ? PROT_READ : 0) | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
           (segment.p_flags & PF_X ? PROT_EXEC : 0);
}

class Loader {
public:
    Loader(Shadow& shadow, const Launch& launch) : shadow_(shadow), launch_(launch), random_(launch) {}

    // Stacks and loaders go downwards from the top, and programs and their heaps upwards.
    void load()
    {
        constexpr int get_memory_rules = 66; // PR_GET_MDWE, which is newer than the headers.
        image_.denies_new_code = linux_call(SYS_prctl, get_memory_rules) == 1;
        image_.small_pages_only = linux_call(SYS_prctl, PR_GET_THP_DISABLE) == 1;
        if (!arch::default_restorer.empty())
            image_.default_restorer =
                find_in_vdso(launch_.auxiliary_value(AT_SYSINFO_EHDR), arch::default_restorer);
        image_.mapping_top = places.window_end - random_.below(16 * gibibyte);
        stack_gap_ = random_.below(launch_.start.supervisor != 0 ? gibibyte : tebibyte / 16);
        program_base_ = std::min(usual_program_base, align_down(UserAddr{places.window_end / 4 * 3})) +
                        random_.below(tebibyte);
        heap_gap_ = random_.below(gibibyte / 32);

        if (job_flags & NAGI_JOB_ON_CARD)
            map_vdso();
        pvas_group* const group = launch_.start.supervisor != 0 ? map_group() : nullptr;
        const uint32_t count = group ? std::clamp<uint32_t>(group->size, 1, NAGI_MAX_COPIES) : 1;
        std::array<nagi_copy, NAGI_MAX_COPIES> copies;
        {
            // Linux is told of each in turn, so the first comes last.
            const ProgramFile file(launch_.start.program), loader(launch_.start.loader);
            for (uint32_t index = count; index-- > 0;)
                copies[index] = load_copy(file.get(), group, index, count);
        }
        image_.signal_mask = launch_.start.signal_mask;
        for (const nagi_copy& copy : std::span(copies).first(count).subspan(1))
            start_in_new_process(copy);
        if (group)
            __atomic_store_n(&group->pids[0], linux_call(SYS_getpid), __ATOMIC_RELEASE);
        image_.copy = copies[0];
        send(NAGI_LOAD_START);
    }

private:
    void require(bool condition, std::string_view otherwise, long error = 0) const
    {
        if (!condition)
            give_up(launch_.name, otherwise, error);
    }

    void send(nagi_load_step step)
    {
        shadow_.payload().image = image_;
        shadow_.answer(step);
        image_.count = 0;
        require(step != NAGI_LOAD_SEGMENTS || shadow_.request().operation == NAGI_LOAD,
                "it does not fit in the limits on memory, or in the LWK");
    }

    // Moving the proxy's own pages needs no descriptor, and no right to make new code.
    void map_vdso()
    {
        const std::span<const char> code = arch::vdso_of_card();
        const size_t size = code.size();
        vdso_ = image_.mapping_top - size;
        image_.mapping_top = vdso_ - page_size;
        const long result =
            linux_call(SYS_mremap, code.data(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, vdso_);
        require(result >= 0, "Linux could not map the card's vDSO", result);
        add(Range::at(UserAddr{vdso_}, size), PROT_READ | PROT_EXEC, NAGI_REGION_MIRROR | NAGI_REGION_VDSO);
    }

    pvas_group* map_group()
    {
        const Descriptor file(launch_.start.group);
        const Range page = Range::at(UserAddr{image_.mapping_top -= page_size}, page_size);
        map_in_proxy(page, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
        add(page, PROT_READ | PROT_WRITE, NAGI_REGION_MIRROR | NAGI_REGION_SHARED);
        return reinterpret_cast<pvas_group*>(raw(page.start));
    }

    nagi_copy load_copy(int file, pvas_group* group, uint32_t index, uint32_t count)
    {
        const UserAddr stack_top{image_.mapping_top};
        const size_t stack_room = std::clamp<size_t>(launch_.start.stack_limit.rlim_cur, gibibyte / 8,
                                                     group ? room_of_a_copy : tebibyte / 4) +
                                  256 * page_size;
        image_.mapping_top = raw(align_down(stack_top - stack_room - stack_gap_));
        loaded_ = {};
        loaded_.vdso = vdso_;
        loaded_.group = reinterpret_cast<uint64_t>(group);
        loaded_.rank = index;

        const InitialStack stack(launch_, stack_top);
        const uint32_t stack_rights = map_files(file);
        map_stack(stack, stack_top, stack_rights,
                  std::min<size_t>(launch_.start.stack_limit.rlim_cur, stack_room));
        send(NAGI_LOAD_SEGMENTS);
        stack.write(loaded_);
        if (index > 0) {
            program_base_ = align_up(loaded_.heap + room_of_a_copy);
            image_.mapping_top = raw(lowest_at_top_);
            require(program_base_ + tebibyte < lowest_at_top_,
                    "so many copies do not fit in one address space");
        }
        const uint64_t pid_address = group ? reinterpret_cast<uint64_t>(&group->pids[index]) : 0;
        return {entry_, raw(stack.pointer()), raw(loaded_.heap), pid_address, index, count};
    }

    void start_in_new_process(const nagi_copy& copy)
    {
        image_.copy = copy;
        send(NAGI_LOAD_COPY);
        require(shadow_.request().operation == NAGI_CLONE, "the LWK has no room for another copy");
        const long result = serve_clone(shadow_, launch_.start.supervisor);
        require(result > 0, "Linux refused to start another copy", result);
        shadow_.answer(result);
    }

    void add(Range range, uint32_t rights, uint32_t flags)
    {
        if (image_.count == NAGI_IMAGE_SEGMENTS)
            send(NAGI_LOAD_SEGMENTS);
        if (!range.empty())
            image_.segments[image_.count++] = {raw(range.start), raw(range.end), rights, flags};
    }

    void map_stack(const InitialStack& stack, UserAddr top, uint32_t rights, size_t most)
    {
        const Range strings{stack.string_pages(), top};
        map_in_proxy(strings, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        add(strings, rights, NAGI_REGION_STACK | NAGI_REGION_MIRROR);
        const UserAddr needed = align_down(stack.pointer());
        const UserAddr wanted = align_up(top - std::min(most, top - needed + launch_.start.stack_premap));
        add({std::min(needed, wanted), strings.start}, rights, NAGI_REGION_STACK | NAGI_REGION_GROWS_DOWN);
    }

    void map_in_proxy(Range pages, uint32_t rights, int flags, int file, uint64_t offset) const
    {
        const long result = map_mirror(raw(pages.start), pages.size(), rights == 0 ? 0 : rights | PROT_READ,
                                       flags | MAP_FIXED, file, offset);
        require(result >= 0, "Linux could not map it", result);
    }

    // Returns the stack's rights.
    uint32_t map_files(int file)
    {
        ElfFile elf;
        require(elf.read(file) == 0, "it has changed, and is no longer a program");
        require(elf.is_movable() || loaded_.group == 0,
                "--pvas needs a position-independent program: link it with -pie");
        const Elf64_Phdr* const loader_request = elf.find(PT_INTERP);
        const uint64_t bias = !elf.is_movable() ? 0
                              : loader_request
                                  ? align_down(program_base_, elf.alignment()) - elf.extent().start
                                  : place_at_top(elf);
        describe(elf, bias);
        loaded_.heap =
            (elf.is_movable() && !loader_request ? program_base_ : elf.extent().end + bias) + heap_gap_;
        entry_ = loaded_.entry;
        map_segments(elf, file, bias);

        const Elf64_Phdr* const stack = elf.find(PT_GNU_STACK);
        const uint32_t stack_rights = PROT_READ | PROT_WRITE | (stack ? rights_of(*stack) : 0);
        if (loader_request)
            map_loader(static_cast<int>(launch_.start.loader));
        return stack_rights;
    }

    void map_loader(int file)
    {
        ElfFile elf;
        require(elf.read(file) == 0, "it has changed, or its dynamic loader has");
        loaded_.loader_base = elf.is_movable() ? place_at_top(elf) : 0;
        entry_ = elf.header().e_entry + loaded_.loader_base;
        map_segments(elf, file, loaded_.loader_base);
    }

    // Returns the bias.
    uint64_t place_at_top(const ElfFile& elf)
    {
        lowest_at_top_ = align_down(UserAddr{image_.mapping_top} - elf.extent().size(), elf.alignment());
        return lowest_at_top_ - elf.extent().start;
    }

    void describe(const ElfFile& elf, uint64_t bias)
    {
        const Elf64_Ehdr& header = elf.header();
        loaded_.entry = header.e_entry + bias;
        loaded_.header_count = header.e_phnum;
        for (const Elf64_Phdr& segment : elf.segments()) {
            if (segment.p_type != PT_LOAD)
                continue;
            const Range range = Range::at(UserAddr{segment.p_vaddr + bias}, segment.p_filesz);
            if (header.e_phoff - segment.p_offset < segment.p_filesz)
                loaded_.headers = raw(range.start) + (header.e_phoff - segment.p_offset);
            if (segment.p_flags & PF_X)
                loaded_.code = {loaded_.code.empty() ? range.start : loaded_.code.start, range.end};
            loaded_.data = range;
        }
    }

    // A program that has a dynamic loader leaves its own properties to that.
    uint32_t rights_from_properties(const ElfFile& elf, int file) const
    {
        if (!arch::properties_give_rights || elf.find(PT_INTERP))
            return 0;
        const auto rights = elf.read_code_rights(file, launch_.auxiliary_value(AT_HWCAP2));
        require(rights.has_value(), "its GNU properties are damaged");
        return rights.value_or(0);
    }

    void map_segments(const ElfFile& elf, int file, uint64_t bias)
    {
        const Range window{UserAddr{NAGI_WINDOW_START}, UserAddr{places.window_end}};
        const Range extent = Range::at(elf.extent().start + bias, elf.extent().size());
        require(!extent.empty() && window.contains(extent),
                "it asks for addresses that a program cannot have");
        const uint32_t code_rights = rights_from_properties(elf, file);
        for (const Elf64_Phdr& segment : elf.segments()) {
            if (segment.p_type != PT_LOAD)
                continue;
            const UserAddr start{segment.p_vaddr + bias};
            const Range from_file{align_down(start), segment.p_filesz == 0
                                                         ? align_down(start)
                                                         : align_up(start + segment.p_filesz)};
            if (!from_file.empty()) {
                map_file_part(segment, file, from_file, start + segment.p_filesz);
                add(from_file, rights_of(segment) | (segment.p_flags & PF_X ? code_rights : 0),
                    NAGI_REGION_MIRROR);
            }
            add({from_file.end, align_up(start + segment.p_memsz)},
                rights_of(segment) | PROT_READ | PROT_WRITE, 0);
        }
    }

    void map_file_part(const Elf64_Phdr& segment, int file, Range pages, UserAddr data_end)
    {
        const uint32_t rights = rights_of(segment);
        map_in_proxy(pages, rights, MAP_PRIVATE | MAP_DENYWRITE, file, align_down(segment.p_offset));
        if (segment.p_memsz > segment.p_filesz && (rights & PROT_WRITE)) {
            static constexpr std::array<char, page_size> zeros{};
            require(copy_to_program(raw(data_end), zeros.data(), pages.end - data_end) == 0,
                    "it is cut short");
        }
    }

    Shadow& shadow_;
    const Launch& launch_;
    Randomiser random_;
    nagi_image image_{};
    size_t stack_gap_ = 0, heap_gap_ = 0;
    UserAddr program_base_{}, lowest_at_top_{};
    uint64_t vdso_ = 0;

    // Of the copy that is being loaded.
    Loaded loaded_{};
    uint64_t entry_ = 0;
};

} // namespace

void load_program(Shadow& shadow, const Launch& launch) { Loader(shadow, launch).load(); }

} // namespace nagi
