# Gives a new guest its file systems, and starts its init. It runs in the guest's namespaces and cgroups.
# The arguments are the options that mount the hierarchies of cgroups version 1.
set -eu
umask 022
cd "$DISK"
mkdir -p changes work root
mount -t overlay -o "lowerdir=$SETTINGS:$IMAGE,upperdir=changes,workdir=work" overlay root
# containerd cannot keep its own overlays on an overlay.
[ -d var ] || cp -a "$IMAGE/var" var
mount --bind var root/var
mkdir -p root/usr/local/bin root/host
mount --bind -o ro "$KUBERNETES" root/usr/local/bin
cd root

mount -t tmpfs -o mode=755 tmpfs run
mkdir run/lock run/sysctl

# The guest gets none of the host's disks, nor the kernel's log, which the kubelet must be able to open.
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
cp -a /dev/null dev/kmsg
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd

# Only the network's settings are the guest's own. The kubelet insists on six others, so it is shown the values that it wants.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount --bind /proc/sys/net proc/sys/net
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	echo "${setting#*=}" >"run/sysctl/${setting##*/}"
	mount --bind -o ro "run/sysctl/${setting##*/}" "proc/sys/${setting%=*}"
done

mount -t sysfs -o ro sysfs sys
[ ! -d sys/devices/virtual/dmi ] || mount -t tmpfs -o ro tmpfs sys/devices/virtual/dmi
if [ $# -eq 0 ]; then
	mount -t cgroup2 cgroup2 sys/fs/cgroup
	# A cgroup that holds a process cannot give controllers to its children.
	mkdir sys/fs/cgroup/init
	echo $$ >sys/fs/cgroup/init/cgroup.procs
	sed 's/[^ ][^ ]*/+&/g' sys/fs/cgroup/cgroup.controllers >sys/fs/cgroup/cgroup.subtree_control
else
	mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
	for controllers; do
		mkdir "sys/fs/cgroup/${controllers#name=}"
		mount -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/${controllers#name=}"
	done
fi

pivot_root . host
hash -r
cd /
umount --lazy /host
rmdir /host
mount --make-rshared /

hostname "$NAME"
echo 1 >/proc/sys/net/ipv4/ip_forward
# Pods leave the node with its address, as the VPC accepts no other.
iptables -t nat -A POSTROUTING -s "$POD_RANGE" ! -d "$POD_RANGE" -j MASQUERADE
exec env -i PATH="$PATH" HOME=/root LANG=C.UTF-8 init </dev/null
