// An adapter's atomic operation must not reach a card's memory. Libraries such as UCX ask for that right with
// all that they register, so the memory is registered without it, and the adapter refuses the operation.
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <unistd.h>

#include <optional>

#include "base/text.h"
#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

// A window can give rights that its memory lacks.
constexpr uint32_t atomic_rights = IB_UVERBS_ACCESS_REMOTE_ATOMIC | IB_UVERBS_ACCESS_MW_BIND;

// The headers of Linux 6.1 lack these.
constexpr uint16_t method_register = UVERBS_METHOD_REG_DMABUF_MR + 1;
enum : uint16_t { RegisterAddress = 4, RegisterLength, RegisterRights };
enum : uint32_t { ChangesPlace = 1, ChangesRights = 4 };

struct Registration {
    uint64_t start = 0, end = 0; // Empty if the call does not tell
    uint64_t rights_at = 0;      // 0 if it keeps those that it has
};

template <class T> std::optional<T> read(uint64_t address)
{
    T value;
    return copy_from_program(&value, address, sizeof value) == 0 ? std::optional(value) : std::nullopt;
}

// Linux refuses a command that cannot be read, or that lacks an attribute.
class Command {
public:
    explicit Command(uint64_t address) : address_(address)
    {
        copy_from_program(&head_, address, sizeof head_);
    }

    bool is(uint16_t object, uint16_t method) const
    {
        return head_.object == object && head_.method == method;
    }

    // Of the attribute's word of data, or 0.
    uint64_t place_of(uint16_t attribute) const
    {
        for (unsigned index = 0; index < head_.attributes; ++index) {
            const uint64_t at = address_ + sizeof(ib_uverbs_ioctl_hdr) + index * sizeof(ib_uverbs_attr);
            if (read<uint16_t>(at) == attribute)
                return at + offsetof(ib_uverbs_attr, data);
        }
        return 0;
    }

    uint64_t value_of(uint16_t attribute) const { return read<uint64_t>(place_of(attribute)).value_or(0); }

private:
    uint64_t address_;
    struct {
        uint16_t length, object, method, attributes;
    } head_{};
};

template <class Wish> std::optional<Registration> registration_at(uint64_t address, uint32_t changes)
{
    Wish wish{};
    if (!(changes & (ChangesPlace | ChangesRights)) || copy_from_program(&wish, address, sizeof wish) != 0)
        return std::nullopt;
    return {{wish.start, wish.start + (changes & ChangesPlace ? wish.length : 0),
             changes & ChangesRights ? address + offsetof(Wish, access_flags) : 0}};
}

std::optional<Registration> registration_in(const Command& command)
{
    if (command.is(UVERBS_OBJECT_MR, method_register)) {
        const uint64_t start = command.value_of(RegisterAddress);
        return {{start, start + command.value_of(RegisterLength), command.place_of(RegisterRights)}};
    }
    if (!command.is(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE))
        return std::nullopt;
    const uint64_t verb = command.value_of(UVERBS_ATTR_WRITE_CMD), at = command.value_of(UVERBS_ATTR_CORE_IN);
    if (verb == IB_USER_VERBS_CMD_REG_MR)
        return registration_at<ib_uverbs_reg_mr>(at, ChangesPlace | ChangesRights);
    if (verb != IB_USER_VERBS_CMD_REREG_MR)
        return std::nullopt;
    const uint32_t changes = read<uint32_t>(at + offsetof(ib_uverbs_rereg_mr, flags)).value_or(0);
    return registration_at<ib_uverbs_rereg_mr>(at, changes);
}

bool is_in_shared_mappings(Shadow& shadow, const Registration& memory)
{
    const nagi_segment& region = shadow.payload().regions.regions[0];
    for (uint64_t address = memory.start; address < memory.end; address = region.end)
        if (shadow.inquire(0, NAGI_INQUIRE_REGIONS, address) != 0 || shadow.payload().regions.count == 0 ||
            region.start > address || !(region.flags & NAGI_REGION_SHARED))
            return false;
    return memory.start < memory.end;
}

void explain_once(std::atomic<bool>& has_told, std::string_view what, std::string_view outcome)
{
    if (has_told.exchange(true))
        return;
    Text<320> line;
    line << "mcexec: refused " << what
         << ", because no atomic operation crosses PCIe, and the memory is in no shared mapping. " << outcome
         << '\n';
    linux_call(SYS_write, STDERR_FILENO, line.c_str(), line.view().size());
}

constinit std::atomic<bool> has_told_of_rights, has_told_of_move;

} // namespace

// The command is the calling thread's own, so it can be changed in place for the time of the call.
long command_adapter_for_card(Shadow& shadow, const nagi_request& call)
{
    const auto memory = registration_in(Command(call.args[2]));
    if (!memory)
        return shadow.forward(call);
    const uint32_t rights = read<uint32_t>(memory->rights_at).value_or(atomic_rights);
    if (!(rights & atomic_rights) || is_in_shared_mappings(shadow, *memory))
        return shadow.forward(call);
    if (memory->rights_at == 0) {
        explain_once(has_told_of_move, "to move a registration with its rights", "Name the rights too");
        return -EOPNOTSUPP;
    }

    explain_once(has_told_of_rights, "an adapter's atomic operations and windows",
                 "It is registered without those rights");
    const uint32_t lesser = rights & ~atomic_rights;
    if (const long error = copy_to_program(memory->rights_at, &lesser, sizeof lesser))
        return error;
    const long result = shadow.forward(call);
    copy_to_program(memory->rights_at, &rights, sizeof rights);
    return result;
}

} // namespace nagi
