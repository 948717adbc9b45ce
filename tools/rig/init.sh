#!/bin/busybox sh
# Process 1 of a guest. It runs the scripts that machine.py sends to the second serial port:
#
#   guest: ready\n
#   host:  SIZE\n SCRIPT
#   host:  \n                                     only to give up on a script that hangs
#   guest: STATUS OUT_SIZE ERR_SIZE\n OUT ERR
#
# If it fails, the kernel panics, and the console shows why.
# shellcheck shell=sh
set -eu
export PATH=/usr/bin:/bin

# Where a guest has systemd, that becomes process 1, and runs this script again as a service.
if [ $$ = 1 ]; then
	# A container needs pivot_root(), which refuses the kernel's first file system but not a mount.
	if [ -e /usr/bin/podman ] && mkdir /mounted 2>/dev/null; then
		mount --bind / /mounted
		cd /mounted
		mount --move . /
		exec chroot . /init
	fi
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mount -t devtmpfs devtmpfs /dev
	mkdir /dev/pts /dev/shm
	mount -t devpts devpts /dev/pts
	mount -t tmpfs tmpfs /dev/shm
	mount -t tmpfs tmpfs /tmp
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	[ ! -e /lib/systemd/systemd ] || exec /lib/systemd/systemd
fi
ip link set lo up

exec 3<>"${port:-/dev/ttyS1}"
stty raw -echo clocal 115200 <&3

# Signals all but this process, until the last one has been reaped.
kill_the_rest() {
	if [ $$ != 1 ]; then
		kill -KILL $! # only give_up_when_told, since systemd's services must stay
		wait
		return
	fi
	kill -KILL -1 2>/dev/null || true
	wait
	while [ -n "$(children)" ]; do
		usleep 1000
	done
}

# Orphans become our children. Kernel threads never do, and the one listed last is this subshell.
children() {
	read -r list </proc/1/task/1/children || true
	[ "${list% *}" = "$list" ] || echo "$list"
}

give_up_when_told() {
	read -r _ <&3
	ps -o pid,ppid,stat,args | sed '/ \[.*\]$/d' # without kernel threads
	echo w >/proc/sysrq-trigger
	kill -KILL -1
}

scripts=0
echo ready >&3
while read -r size <&3; do
	head -c "$size" <&3 >/run/script
	scripts=$((scripts + 1))
	scratch=/tmp/scratch-$scripts
	mkdir "$scratch"

	give_up_when_told &
	status=0
	# In the foreground, because sh makes a background job ignore SIGINT.
	(
		cd "$scratch"
		exec env -i PATH="$PATH" LC_ALL=C.UTF-8 TERM=xterm setsid /bin/sh -c '. /run/script' \
			</dev/null >/run/out 2>/run/err 3>&-
	) || status=$?
	kill_the_rest

	# A mount that the script left in it keeps it there.
	rm -rf "$scratch" 2>/dev/null || true
	[ ! -e /sys/module/syscall_split ] || rmmod syscall_split

	# shellcheck disable=SC2046 # the two sizes go on one line
	echo "$status" $(stat -c %s /run/out /run/err) >&3
	cat /run/out /run/err >&3
done
