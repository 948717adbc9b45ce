# Lays out cgroups and files as the kubelet and Docker do, in a guest.
# shellcheck shell=sh

cgroups=/sys/fs/cgroup

id_of() {
	echo "$1" | sha256sum | cut -c 1-64
}

# make_container NAMESPACE POD UID CONTAINER: sets $cgroup. The link comes last, as on a node.
make_container() {
	mkdir -p "/var/log/pods/$1_$2_$3" /var/log/containers
	sleep 0.3 # a runtime takes far longer to start a pod's sandbox
	cgroup=$cgroups/kubepods.slice/kubepods-burstable.slice
	cgroup=$cgroup/kubepods-burstable-pod$(echo "$3" | tr - _).slice
	cgroup=$cgroup/cri-containerd-$(id_of "$3$4").scope
	mkdir -p "$cgroup"
	ln -s "/var/log/pods/$1_$2_$3/$4/0.log" "/var/log/containers/$2_$1_$4-$(id_of "$3$4").log"
}

# remove_pod UID
remove_pod() {
	pod=$(echo "$cgroups"/kubepods.slice/*/*"$(echo "$1" | tr - _)".slice)
	rmdir "$pod"/*.scope "$pod"
	for link in /var/log/containers/*; do
		case $(readlink "$link") in *"$1"*) rm "$link" ;; esac
	done
	rm -r /var/log/pods/*"$1"
}

# make_docker NAME SEED: sets $cgroup.
make_docker() {
	folder=/var/lib/docker/containers/$(id_of "$2")
	mkdir -p "$folder"
	echo "{\"Name\": \"/$1\", \"Config\": {\"Env\": [\"PASSWORD=hunter2\"]}}" >"$folder/new"
	mv "$folder/new" "$folder/config.v2.json"
	sleep 0.3
	cgroup=$cgroups/docker/$(id_of "$2")
	mkdir -p "$cgroup"
}

# remove_docker SEED
remove_docker() {
	rmdir "$cgroups/docker/$(id_of "$1")"
	rm -r "/var/lib/docker/containers/$(id_of "$1")"
}

# inside COMMAND...: runs it in $cgroup.
inside() {
	sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "$cgroup" "$@"
}

remove_all() {
	find "$cgroups"/kubepods.slice "$cgroups"/docker -depth -type d -exec rmdir {} + 2>/dev/null || :
	rm -rf /var/log /var/lib/docker
}
