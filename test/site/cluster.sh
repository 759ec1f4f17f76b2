# shellcheck shell=bash
# A Slurm cluster of this one guest, from Debian's own daemons.

# eventually COMMAND...: gives it two minutes to succeed.
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 1
    done
}

show_logs() { tail -n 30 /run/cluster/slurm*.log >&2; }
bail_out() { show_logs && echo "Bail out! $1"; exit 1; }

configure_slurm() {
    rm -rf /etc/slurm
    mkdir -p /etc/slurm /run/cluster/{state,spool}
    cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=nagi-guest(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/cluster/state
SlurmdSpoolDir=/run/cluster/spool
SlurmctldLogFile=/run/cluster/slurmctld.log
SlurmdLogFile=/run/cluster/slurmd.log
MessageTimeout=100
MpiDefault=none
JobAcctGatherType=jobacct_gather/linux
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=128
ProctrackType=proctrack/cgroup
TaskPlugin=task/affinity,task/cgroup
NodeName=nagi-guest NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 CpuSpecList=0 RealMemory=8000
SlurmdParameters=config_overrides
PartitionName=all Nodes=ALL Default=YES
END
    printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes ConstrainRAMSpace=yes \
        >/etc/slurm/cgroup.conf
    echo "optional $NAGI_BUILD/libexec/nagi/spank.so" >/etc/slurm/plugstack.conf
}

node_is_idle() { [[ $(sinfo -ho %T) == idle ]]; }

start_cluster() {
    configure_slurm
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 alone is no address.
    busybox ip address add 127.0.0.2/8 dev lo
    mkdir -p /run/munge
    mungekey --keyfile /run/cluster/munge.key
    munged --force --key-file /run/cluster/munge.key --log-file /run/cluster/munged.log 2>/dev/null

    # What systemd would have done for slurmd.
    mkdir -p /sys/fs/cgroup/system.slice/slurmd.service
    echo '+cpuset +cpu +memory +pids' | tee /sys/fs/cgroup{,/system.slice}/cgroup.subtree_control >/dev/null
    slurmctld && (echo $BASHPID >/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs && exec slurmd) &&
        eventually node_is_idle && return
    bail_out 'Slurm did not start'
}
