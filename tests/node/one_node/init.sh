#!/bin/sh
# Process 1 of the guest. It logs to the first serial port, and offers a root shell on the second.
[ $$ = 1 ] || { echo "This runs only as the guest's init." >&2; exit 1; }
export PATH=/mnt:/usr/sbin:/usr/bin
# shellcheck source=/dev/null
. /mnt/addresses

mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /dev/shm
mount -t tmpfs none /dev/shm
mount --make-rshared /
modprobe -a virtio_net virtio_rng overlay br_netfilter nf_conntrack

hostname "${name:?}"
echo "127.0.0.1 localhost $name" >/etc/hosts
: >/etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
echo 1 >/proc/sys/net/ipv4/ip_forward
ip link set lo up
ip address add "${guest:?}/24" dev eth0
ip link set eth0 up
ip route add default via "${host:?}"

# Containers inherit this limit, which systemd raises on a real node.
prlimit --pid $$ --nofile=1048576
# The guest has memory to spare and no CPU, so Go programs collect their garbage less often.
export GOGC=400

# kube-proxy stays in the root cgroup, where it competes for the CPU with all pods together.
kube-proxy --kubeconfig=/mnt/kubeconfig --cluster-cidr="${pods:?}" --conntrack-max-per-core=0 &

# The rest get a small share, because the work of starting one pod would otherwise stall the others for seconds.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/system
echo 20 >/sys/fs/cgroup/system/cpu.weight
echo $$ >/sys/fs/cgroup/system/cgroup.procs
containerd --config /mnt/containerd.toml --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
kubelet --kubeconfig=/mnt/kubeconfig --config=/mnt/kubelet.yaml --node-ip="$guest" --housekeeping-interval=60s &

while :; do
  sh -i <>/dev/ttyS1 >&0 2>&0
  sleep 1
done
