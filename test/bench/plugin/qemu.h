// The few parts of QEMU 7.2's plugin interface that the plugins use. Debian ships no header for it.
#pragma once

#include <cstddef>
#include <cstdint>

struct QemuBlock;
struct QemuInstruction;
using QemuAccess = uint32_t;
using QemuPluginId = uint64_t;
using QemuExecuted = void (*)(unsigned cpu, void* data);
using QemuAccessed = void (*)(unsigned cpu, QemuAccess, uint64_t address, void* data);

// QEMU's own record. No call of its interface tells exactly which block of RAM an access has reached.
struct QemuPlace {
    bool is_io;
    bool is_store;
    const void* in_host; // Unless it is I/O.
};

// The start of what a plugin is told as it is installed.
struct QemuFacts {
    const char* target_name;
};

constexpr int qemu_interface_version = 1;
constexpr int qemu_reads_no_registers = 0;
constexpr int qemu_loads_and_stores = 3;

extern "C" {
void qemu_plugin_register_vcpu_tb_trans_cb(QemuPluginId, void (*translated)(QemuPluginId, QemuBlock*));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock*, QemuExecuted, int flags, void* data);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInstruction*, QemuExecuted, int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction*, QemuAccessed, int flags, int kinds, void* data);
void qemu_plugin_reset(QemuPluginId, void (*done)(QemuPluginId));
bool qemu_plugin_mem_is_store(QemuAccess);
unsigned qemu_plugin_mem_size_shift(QemuAccess);
const QemuPlace* qemu_plugin_get_hwaddr(QemuAccess, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const QemuPlace*);
uint64_t qemu_plugin_hwaddr_phys_addr(const QemuPlace*);
const char* qemu_plugin_hwaddr_device_name(const QemuPlace*);
uint64_t qemu_plugin_tb_vaddr(const QemuBlock*);
size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, size_t index);
uint64_t qemu_plugin_insn_vaddr(const QemuInstruction*);
const void* qemu_plugin_insn_haddr(const QemuInstruction*);
size_t qemu_plugin_insn_size(const QemuInstruction*);
const void* qemu_plugin_insn_data(const QemuInstruction*);
int qemu_plugin_n_max_vcpus();
}
