#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# A program on the LWK drives QEMU's edu device through VFIO, as it would on Linux.
# vm-arm64: --qemu '-machine iommu=smmuv3 -device edu'
# vm-x86_64: --append intel_iommu=on --qemu '-machine kernel-irqchip=split -device intel-iommu,intremap=on -device edu'
. "${0%/*}/cases.sh"

mib=$((1 << 20))
has_free() { (($(free_bytes) >= $1)); }

stop_randomising
EDU=$("${0%/*}/devices/bind-edu") || bail_out 'VFIO did not take the device'
export EDU
if [[ ! $LAUNCH ]]; then
    run_cases vfio
    done_testing
fi
boot_with 64M@0
at_boot=$(free_bytes)
run_cases vfio

check 'memory that was registered comes back after its jobs' eventually has_free $((at_boot - 2 * mib))
start_job keeper "$programs/vfio" --role keeper mcexec
same 'a job is killed, and the device can still reach its memory' "${keeper[3]}" killed
sleep 0.6 # The quarantine is looked at four times a second.
left=$(free_bytes)
check 'that memory is not free' test "$left" -le $((at_boot - 8 * mib))
start_job successor mcexec "$programs/vfio" --role successor $((left - 3 * mib))
same 'the next job takes nearly all that is' "${successor[3]}" filled
echo >&"${keeper[1]}"
read -r -t 60 -u "${keeper[2]}" verdict
same "the device reads the killed job's data, not the next one's" "$verdict" intact
end_job successor
same 'and its writes miss the next job' $? 0
end_job keeper
check 'the memory is free once Linux has let go' eventually has_free $((left + 8 * mib))

release_lwk
done_testing
