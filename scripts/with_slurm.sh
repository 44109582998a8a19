#!/usr/bin/env bash
# Runs a command against a private, single-node Slurm on the loopback address, and stops that again.
# It needs root and Debian, and installs Slurm if it is missing:  scripts/with_slurm.sh COMMAND...
set -euo pipefail

if ! command -v slurmctld > /dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends slurmctld slurmd slurm-client munge > /dev/null
fi

home=$(mktemp -d /tmp/sb3-apf-slurm.XXXXXX)
daemons=()
stop() {
    timeout 10 scancel --me 2> /dev/null || true
    kill "${daemons[@]}" 2> /dev/null || true
    wait
    rm -rf "$home"
}
export SLURM_CONF=$home/slurm.conf SB3_APF_TEST_SLURM=1
trap stop EXIT

chmod 755 "$home"
mkdir "$home/state" "$home/spool"
cat > "$SLURM_CONF" << END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
# A requeued job waits for its credential to expire, which by default takes two minutes.
AuthInfo=socket=$home/munge.socket,cred_expire=15
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc --all) RealMemory=$(awk '/MemTotal/ {print int($2 / 1100)}' /proc/meminfo)
PartitionName=test Nodes=localhost Default=YES State=UP
END

(umask 077 && head -c 128 /dev/urandom > "$home/munge.key")
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" > "$home/munged.log" 2>&1 &
daemons+=($!)
sleep 1
slurmctld -D > "$home/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost > "$home/slurmd.log" 2>&1 &
daemons+=($!)

for _ in $(seq 30); do
    if [[ $(sinfo --noheader --format=%t 2> /dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start:" >&2
tail -n 20 "$home"/*.log >&2
exit 1
