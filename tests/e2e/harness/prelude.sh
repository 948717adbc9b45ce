# Functions for the scripts that harness/tracer.py runs. Every file that a script leaves in out/
# comes back to the test.
# shellcheck shell=sh

mkdir out

send_files() {
	for file in out/*; do
		[ ! -f "$file" ] || echo "${file#out/} $(base64 <"$file" | tr -d '\n')"
	done
}
trap send_files EXIT

# await COMMAND...: repeats the command until it succeeds, for a minute or more.
await() {
	tries=0
	until "$@" >/dev/null 2>&1; do
		tries=$((tries + 1))
		if [ "$tries" -ge 300 ]; then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		# In a guest each try takes CPU time that the awaited thing needs.
		if [ "$tries" -le 5 ]; then sleep 0.02; else sleep 0.2; fi
	done
}

# hold SCENARIO [ARG...]: starts it and waits until it is at its gate. Sets $workload to its pid,
# and $target to the id that it offers for attaching.
hold() {
	rm -f ready
	scenario --hold "$@" &
	workload=$!
	await test -e ready
	# shellcheck disable=SC2034 # the test's script reads it
	target=$(cat ready)
}

# Opens the gate of the scenario that was held last.
release() {
	kill -USR1 "$workload"
}

# has_exited PID: also true of a process that its parent has not waited for yet.
has_exited() {
	! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# stop [SIGNAL]: signals the tool, by default as Ctrl-C does.
stop() {
	kill "-${1:-INT}" "$(cat tool.pid)"
}

tracing_or_over() {
	[ ! -e out/status ] || return 0
	while read -r word _; do
		[ "$word" != Tracing ] || return 0
	done <out/stderr
	return 1
}

# Shows a copy of /proc/kallsyms until the script ends, since an emulated kernel takes 0.6 s to print
# it. Not where the copy would differ in more than the names of BPF programs.
copy_symbols() {
	if [ "$(cat /proc/sys/kernel/kptr_restrict)" -ge 2 ] || read -r _ </proc/modules; then
		return 0
	fi
	[ -e /run/kallsyms ] || grep -v '\[.*\]$' /proc/kallsyms >/run/kallsyms
	mount --bind /run/kallsyms /proc/kallsyms
	trap 'umount /proc/kallsyms; send_files' EXIT
}

# trace COMMAND...: runs the tool, and the script's function `meanwhile` once the tool is counting.
# The tool is the one in the foreground, because sh makes a background job ignore SIGINT.
trace() {
	: >out/stderr
	(
		command -v meanwhile >/dev/null || exit 0
		trap '[ $? = 0 ] || stop KILL' EXIT
		await tracing_or_over
		[ -e out/status ] || meanwhile
	) &
	helper=$!
	status=0
	sh -c 'echo $$ >tool.pid && exec "$@" >out/stdout 2>out/stderr' sh "$@" || status=$?
	echo "$status" >out/status
	wait "$helper"
}
