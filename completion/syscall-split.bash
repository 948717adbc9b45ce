# Completion for syscall-split(1). tests/e2e/test_manual.py keeps it in step with --help.
# shellcheck shell=bash

_syscall_split_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Completes the value of the option in $prev. Fails if that takes none.
_syscall_split_value() {
	case $prev in
	--by)
		mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" \
			-W 'call kind file path peer thread process comm cgroup unit container pod' -- "${cur##*,}")
		;;
	--engine) _syscall_split_offer 'auto probe sample' ;;
	--format) _syscall_split_offer "$formats" ;;
	--kind) _syscall_split_offer 'null zero tmpfs pipe' ;;
	--per) _syscall_split_offer 'run call second' ;;
	--tracepoints) _syscall_split_offer 'auto raw classic' ;;
	--probe-type) _syscall_split_offer 'auto fentry kprobe' ;;
	--sort) _syscall_split_offer 'cpu wait stall calls errors p99 max' ;;
	--unwind) _syscall_split_offer 'auto dwarf fp' ;;
	-o | --file | --dump-vdso) _filedir ;;
	-G)
		cur=${cur:-/sys/fs/cgroup/}
		_filedir -d
		;;
	--unit)
		local units=(/sys/fs/cgroup/*.slice/*.service)

		[[ ! -e ${units[0]} ]] || _syscall_split_offer "${units[*]##*/}"
		;;
	-p | -t)
		local ids=(/proc/[0-9]*) earlier=${cur%"${cur##*,}"}

		[[ $prev == -p ]] || ids=(/proc/[0-9]*/task/*)
		mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "${ids[*]##*/}" -- "${cur##*,}")
		;;
	-d | -e | -i | -r | -T | --calls | --fail-above | --no-probe | --runs | --units) ;;
	--slowest | --slower-than | --container | --pod | --listen) ;;
	*) return 1 ;;
	esac
	return 0
}

_syscall_split() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split i
	_init_completion -s || return

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	local engine='--engine --probe-type --tracepoints --no-probe'
	local tracing="-p -t -G --unit --container --pod -a -d -e --by --no-children -r $engine"
	local stacks='--stacks --unwind --wait --stalls'
	local options='' formats='table json csv html' trace_formats='prometheus svg folded pprof timeline'
	local subcommand=${words[1]}

	((cword > 1)) || subcommand=
	case $subcommand in
	top) options="${tracing/ -r/} -i --sort --light" ;;
	flame) options="$tracing $stacks --keep-arguments --slowest --slower-than" formats+=" $trace_formats" ;;
	stat) options=${tracing/ -G* -a/} ;;
	report) options='-T --sort --full --brief' formats+=" $trace_formats" ;;
	diff) options='--vs --fail-above --per --units -T' ;;
	bench) options='--file --dump-vdso --runs --fifo' ;;
	verify) options="--kind --calls --uncorrected $engine" ;;
	doctor) ;;
	*) options="$tracing $stacks --keep-arguments -T --sort --full --brief -i --listen --light --slowest --slower-than" formats+=" $trace_formats" ;;
	esac
	[[ $subcommand == top ]] || options+=' --format -o'
	options+=' --verbose -h --help --version'

	_syscall_split_value && return
	case $cword:$subcommand:$cur in
	*:*:-*) _syscall_split_offer "$options" ;;
	1:*) _syscall_split_offer 'top flame stat report diff bench verify doctor' ;;
	*:bench:*) _syscall_split_offer 'read gates clock ring0 chain' ;;
	*:report:* | *:diff:*) _filedir json ;;
	*) _syscall_split_offer "$options" ;;
	esac
}

complete -F _syscall_split syscall-split
