#pragma once

#include "kernel/mm/backing/backing.h"

namespace nagi {

class AnonymousBacking : public Backing {
public:
    constexpr explicit AnonymousBacking(bool paged = false) : Backing(true, paged) {}

    Result<void> fault(MemoryTask& self, UserAddr address, Access access) const override;
    void back_ahead(MemoryTask& self, Range range, const Attributes& attributes) const override;
    Result<bool> shares_futex(const Piece& piece) const override;
    Result<void> report_residence(MemoryTask& self, const Piece& piece,
                                  UserPtr<uint8_t> answers) const override;
    Result<void> show_in_core_file(MemoryTask& self, const Piece& piece) const override;
    Result<bool> advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                 int advice) const override;
    Result<void> prepare_rights(MemoryTask& self, const Piece& piece,
                                const Attributes& changed) const override;
    Result<void> prepare_growth(MemoryTask& self, const Piece& old, Range added) const override;
    Result<void> move(MemoryTask& self, const Piece& old, Range target, const Attributes& attributes,
                      bool keep_old) const override;
    Result<void> lock(MemoryTask& self, const Piece& piece, uint32_t flags) const override;
    Result<void> advise(MemoryTask& self, const Piece& piece, int advice) const override;
    Result<void> name(MemoryTask& self, const Piece& piece, const Name& name,
                      UserAddr as_given) const override;
    Result<long> bind(MemoryTask& self, const Piece& piece, const Binding& binding) const override;
    Result<void> set_home_node(MemoryTask& self, const Piece& piece, uint64_t node) const override;
};

class FarBacking final : public AnonymousBacking {
public:
    constexpr FarBacking() : AnonymousBacking(true) {}

    Result<void> fault(MemoryTask& self, UserAddr address, Access access) const override;
    Result<bool> advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                 int advice) const override;
    Result<void> advise(MemoryTask& self, const Piece& piece, int advice) const override;
};

class MirroredBacking final : public Backing {
public:
    constexpr MirroredBacking() : Backing(false, false) {}

    Result<void> fault(MemoryTask& self, UserAddr address, Access access) const override;
    void back_ahead(MemoryTask& self, Range range, const Attributes& attributes) const override;
    Result<bool> shares_futex(const Piece& piece) const override;
    Result<void> report_residence(MemoryTask& self, const Piece& piece,
                                  UserPtr<uint8_t> answers) const override;
    Result<void> show_in_core_file(MemoryTask& self, const Piece& piece) const override;
    Result<bool> advise_for_peer(MemoryTask& self, AddressSpace& peer, const Piece& piece,
                                 int advice) const override;
    Result<void> prepare_rights(MemoryTask& self, const Piece& piece,
                                const Attributes& changed) const override;
    Result<void> prepare_growth(MemoryTask& self, const Piece& old, Range added) const override;
    Result<void> move(MemoryTask& self, const Piece& old, Range target, const Attributes& attributes,
                      bool keep_old) const override;
    Result<void> lock(MemoryTask& self, const Piece& piece, uint32_t flags) const override;
    Result<void> advise(MemoryTask& self, const Piece& piece, int advice) const override;
    Result<void> name(MemoryTask& self, const Piece& piece, const Name& name,
                      UserAddr as_given) const override;
    Result<long> bind(MemoryTask& self, const Piece& piece, const Binding& binding) const override;
    Result<void> set_home_node(MemoryTask& self, const Piece& piece, uint64_t node) const override;
};

} // namespace nagi
