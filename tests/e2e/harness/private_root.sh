#!/bin/sh
# usage: unshare --mount private_root.sh SCRIPT
#
# Runs a script in a root whose /usr, /etc and /var are overlays on this machine's, so that it can
# install packages and leave no trace. Of the rest it has only the current folder, as /scratch.
set -eu

layers=$PWD/.layers
root=$layers/root
mkdir "$layers"
mount -t tmpfs tmpfs "$layers"
mkdir -m 755 "$root"
mount --bind "$root" "$root"

for folder in usr etc var; do
	mkdir "$root/$folder" "$layers/$folder" "$layers/$folder.work"
	mount -t overlay overlay "$root/$folder" \
		-o "lowerdir=/$folder,upperdir=$layers/$folder,workdir=$layers/$folder.work"
done
for folder in bin lib lib64 sbin; do
	ln -s "usr/$folder" "$root/$folder"
done
for folder in dev proc sys; do
	mkdir "$root/$folder"
	mount --rbind "/$folder" "$root/$folder"
done
mkdir "$root/boot" "$root/run" "$root/scratch"
mkdir -m 1777 "$root/tmp"
mount --bind . "$root/scratch"

exec chroot "$root" env -C /scratch PATH=/usr/local/bin:/usr/bin:/usr/sbin sh -euc "$1"
