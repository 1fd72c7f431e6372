#!/usr/bin/env bash
# A Slurm of one node, for tests: one_node_slurm.sh start|stop
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge. It listens only on 127.0.0.1.
set -euo pipefail

config=/etc/slurm/slurm.conf # jobs find no other
state=/run/robust-tcav-slurm
mark="# Written by Robust TCAV's tests."

if [[ -e $config && $(head -1 $config) != "$mark" ]]; then
    echo "This machine has a Slurm of its own, which is left alone: $config" >&2
    exit 1
fi

stop() {
    [[ -e $config ]] && timeout 5 scancel --partition main 2>/dev/null || true
    for daemon in slurmd slurmctld munged; do
        pkill --pidfile $state/$daemon.pid --signal KILL --exact $daemon 2>/dev/null || true
    done
    rm -rf $config $state
}

start() {
    local node
    node=$(hostname --short)
    mkdir -p $state/{controller,node} "$(dirname $config)"
    cat >$config <<END
$mark
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=600
MailProg=/bin/true
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
END
    mungekey --create --keyfile $state/munge.key
    munged --force --key-file $state/munge.key --socket $state/munge.socket --pid-file $state/munged.pid \
        --log-file $state/munged.log --seed-file $state/munged.seed
    slurmctld
    slurmd
    for _ in {1..120}; do
        [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]] && return
        sleep 0.25
    done
    tail $state/*.log >&2
    stop
    exit 1
}

case ${1-} in
start) stop && start ;;
stop) stop ;;
*) echo "usage: $0 start|stop" >&2 && exit 2 ;;
esac
