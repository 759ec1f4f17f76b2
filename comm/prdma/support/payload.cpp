#include "comm/prdma/support/payload.h"

#include <climits>

namespace prdma {
namespace {

size_t size_of(MPI_Datatype type)
{
    MPI_Count size = 0;
    PMPI_Type_size_x(type, &size);
    return size;
}

struct Makeup {
    int combiner = MPI_COMBINER_NAMED;
    Count large_counts = 0;
};

Makeup makeup_of(MPI_Datatype type)
{
    Makeup makeup;
    Count integers = 0, addresses = 0, types = 0;
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &makeup.large_counts, &types, &makeup.combiner);
#else
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &makeup.combiner);
#endif
    return makeup;
}

bool is_named(MPI_Datatype type) { return makeup_of(type).combiner == MPI_COMBINER_NAMED; }

// Those of MPI_Type_create_f90_real and its kin are predefined too, and must not be freed.
bool is_predefined(MPI_Datatype type)
{
    const int combiner = makeup_of(type).combiner;
    return is_named(type) || combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
           combiner == MPI_COMBINER_F90_INTEGER;
}

// Size and extent do not tell this of a derived type, which may list its bytes in another order.
bool is_plain_bytes(MPI_Datatype type)
{
    if (is_predefined(type)) {
        MPI_Count lower = 0, extent = 0;
        PMPI_Type_get_extent_x(type, &lower, &extent);
        return lower == 0 && static_cast<size_t>(extent) == size_of(type);
    }
    const auto [combiner, large_counts] = makeup_of(type);
    if ((combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP) || large_counts != 0)
        return false;
    int count = 0;
    MPI_Aint no_address = 0;
    MPI_Datatype element;
    PMPI_Type_get_contents(type, 1, 0, 1, &count, &no_address, &element);
    const bool plain = is_plain_bytes(element);
    if (!is_predefined(element))
        PMPI_Type_free(&element);
    return plain;
}

// For what MPI_Pack and MPI_Unpack cannot do: part of an element, 2 GiB or more, and MPI_BOTTOM.
void copy_by_message(const Buffer& from, const Buffer& to)
{
#if MPI_VERSION >= 4
    const auto exchange = real<PMPI_Sendrecv_c>;
#else
    const auto exchange = real<PMPI_Sendrecv>;
#endif
    exchange(from.start, from.count, from.type, 0, 0, to.start, to.count, to.type, 0, 0, private_comm,
             MPI_STATUS_IGNORE);
}

} // namespace

size_t Buffer::size() const { return count * size_of(type); }

void Buffer::pack(void* to) const
{
    const size_t bytes = size();
    if (bytes == 0)
        return;
    if (int position = 0; bytes <= INT_MAX && start != MPI_BOTTOM) {
        PMPI_Pack(start, count, type, to, bytes, &position, private_comm);
        return;
    }
    const ByteRun run(bytes);
    copy_by_message(*this, {to, run.count, run.type});
}

Bytes Buffer::packed() const
{
    Bytes bytes(size());
    pack(bytes.data());
    return bytes;
}

void Buffer::unpack(const void* from, size_t bytes) const
{
    if (bytes == 0)
        return;
    if (int position = 0; bytes == size() && bytes <= INT_MAX && start != MPI_BOTTOM) {
        PMPI_Unpack(from, bytes, &position, start, count, type, private_comm);
        return;
    }
    const ByteRun run(bytes);
    copy_by_message({const_cast<void*>(from), run.count, run.type}, *this);
}

ByteRun::ByteRun(size_t size)
{
    if (size <= INT_MAX) {
        count = size;
        return;
    }
    constexpr size_t block = 1 << 30;
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_PACKED};
    PMPI_Type_contiguous(block, MPI_PACKED, &types[0]);
    const int counts[] = {static_cast<int>(size / block), static_cast<int>(size % block)};
    const MPI_Aint offsets[] = {0, static_cast<MPI_Aint>(size - size % block)};
    PMPI_Type_create_struct(2, counts, offsets, types, &type);
    PMPI_Type_commit(&type);
    PMPI_Type_free(&types[0]);
}

ByteRun::~ByteRun()
{
    if (type != MPI_PACKED)
        PMPI_Type_free(&type);
}

Payload::Payload(const Buffer& buffer)
    : buffer_(buffer), size_(buffer.size()), has_gaps_(!is_plain_bytes(buffer.type)),
      owns_type_(!is_named(buffer.type))
{
    // The program may free its type. MPI_Type_dup would run the callbacks of its attributes.
    if (owns_type_) {
        PMPI_Type_contiguous(1, buffer.type, &buffer_.type);
        PMPI_Type_commit(&buffer_.type);
    }
}

Payload::~Payload()
{
    if (owns_type_)
        PMPI_Type_free(&buffer_.type);
}

void* Payload::staging()
{
    staging_.resize(size_);
    return staging_.data();
}

} // namespace prdma
