syscall-split(1) "syscall-split @VERSION@"

# NAME

syscall-split - show where the time of a program's system calls goes

# SYNOPSIS

*syscall-split* _TARGET_ [_COUNTING_] [_ENGINE_] [_SINGLE_] [_STACKS_] [*--light*]
\[*-r* _N_] [*--keep-arguments*] [*-i* _SECONDS_] [*--listen* _ADDRESS_:_PORT_]
\[*-T* _N_] [*--sort* cpu|wait|stall|calls|errors|p99|max]
\[*--full* | *--brief*] [*--format* table|json|csv|html|prometheus|svg|folded|pprof|timeline] [_GENERAL_]

*syscall-split top* _TARGET_ [_COUNTING_] [_ENGINE_] [*--light*] [*-i* _SECONDS_]
\[*--sort* cpu|wait|stall|calls|errors|p99|max] [*--verbose*] [*-h* | *--help*]
\[*--version*]

*syscall-split flame* _TARGET_ [_COUNTING_] [_ENGINE_] [_SINGLE_] [_STACKS_] [*-r* _N_]
\[*--keep-arguments*] [*--format* table|json|csv|html|prometheus|svg|folded|pprof|timeline] [_GENERAL_]

*syscall-split stat* {*-p* _PID_[,_PID_] | *-t* _TID_ | *--* _COMMAND_...}
\[_COUNTING_] [_ENGINE_] [*-r* _N_] [*--format* table|json|csv|html] [_GENERAL_]

*syscall-split report* _FILE.json_ [*-T* _N_] [*--sort* cpu|wait|stall|calls|errors|p99|max]
\[*--full* | *--brief*] [*--format* table|json|csv|html|prometheus|svg|folded|pprof|timeline] [_GENERAL_]

*syscall-split diff* _OLD.json_... [*--vs*] _NEW.json_...
\[*--fail-above* _PERCENT_] [*--per* run|call|second|call:_NAME_]
\[*--units* _OLD_,_NEW_] [*-T* _N_] [*--format* table|json|csv|html] [_GENERAL_]

*syscall-split bench* [read|gates|clock|ring0|chain] [*--file* _PATH_]
\[*--dump-vdso* _FILE_] [*--runs* _N_] [*--fifo*]
\[*--format* table|json|csv|html] [_GENERAL_]

*syscall-split verify* [_ENGINE_] [*--kind* null|zero|tmpfs|pipe]
\[*--calls* _N_] [*--uncorrected*] [*--format* table|json|csv|html] [_GENERAL_]

*syscall-split doctor* [*--format* table|json|csv|html] [_GENERAL_]

_TARGET_ := *-p* _PID_[,_PID_] | *-t* _TID_ | *-G* _CGROUP_ | *--unit* _NAME_ |
*--container* _NAME_ | *--pod* _NAMESPACE_/_NAME_ | *-a* |
*--* _COMMAND_...

_COUNTING_ := [*-d* _SECONDS_] [*-e* _LIST_]
\[*--by* call|kind|file|path|peer|thread|process|comm|cgroup|unit|container|pod[,_KEY_]]
\[*--no-children*]

_ENGINE_ := [*--engine* auto|probe|sample] [*--probe-type* auto|fentry|kprobe]
\[*--tracepoints* auto|raw|classic] [*--no-probe* _LIST_]

_SINGLE_ := [*--slowest* _N_] [*--slower-than* _TIME_]

_STACKS_ := [*--stacks*] [*--unwind* auto|dwarf|fp] [*--wait*] [*--stalls*]

_GENERAL_ := [*-o* _FILE_] [*--verbose*] [*-h* | *--help*] [*--version*]

# DESCRIPTION

*syscall-split* counts the system calls of a live process, and divides their
time into columns. Each figure is what the call costs when nobody is tracing.

_entry_
	From the syscall instruction to the dispatcher, and back: the crossing,
	mitigations, seccomp and audit.

_dispatch_
	The dispatcher, the call's stub, and the look-up of the descriptor.

_vfs_
	The generic file layer. Only the read and write families have it.

_op_
	The operation itself, such as the file's method and all under it.

_unsplit_
	CPU time that was measured, with too little evidence to place it.

_wait_
	Time off the CPU, asleep or waiting for one. The report gives its reasons,
	and who ended it. A stall, such as the disk or a lock, holds work up. An
	event is what an idle thread waits for too.

The report also has the rest of each thread's time: page faults by kind and
file, waits outside calls, and the rivals that had the CPU meanwhile. It
follows waits between the target's threads to their roots, and names the
bottleneck.

The first three are the overhead: what fewer, larger calls would save. In a
table, *~* marks a figure whose 95% interval is wider than 25% either way, and
*-* one that was not measured.

The report goes to standard output, or with a _COMMAND_ to standard error. Once
counting has begun, a line that starts with "Tracing" goes to standard error.

It needs x86-64 or arm64, and a kernel with BTF and the BPF features of Linux
5.15, or of 5.18 on arm64. Calls that the vDSO serves do not show. The requests
of io_uring are listed under the calls.

# SUBCOMMANDS

*top*
	Show each interval's calls live. The arrows choose one, and Enter opens its
	parts, the reasons of its waits, and its files or whatever *--by* names. The
	keys c, w, s, n, e, p and m sort by cpu, wait, stall, calls, errors, p99 and
	max. Space pauses. q ends it, and leaves a report of the whole run.

*flame*
	Draw a flame graph from the program's own code, through each call and its
	column, into the kernel. Without *-o* or a pipe it goes to flame.svg.

*stat*
	Run *perf-stat*(1) on the untraced target, then trace it, and show both. A
	command runs twice. *-p* and *-t* need *-d*; *-a*, *-G* and names are refused.

*report*
	Show a result that was saved as JSON, in any format. The file - is standard
	input. It may be gzipped. If the last line of a file from *-i* was cut off,
	the whole intervals are shown, with a warning.

*diff*
	Compare saved results, and mark what is beyond the error. With repeats, from
	*-r* or from several results a side, that is the spread between runs.

*bench*
	Measure what this machine charges for reaching the kernel. It runs all
	experiments, or one: _read_ (the columns of a read, by kind of file and
	size), _gates_ (each way into the kernel), _clock_ (gettimeofday in the
	kernel, as a call and through the vDSO), _ring0_ (what running there would
	save) or _chain_ (many calls for one crossing).

*verify*
	Check each engine against the kernel module's timing of the same reads.
	Load it first, with *modprobe syscall_split*. Without it, the reference is
	what user space can time.

*doctor*
	Show what works on this machine, and how to get the rest.

# OPTIONS

## Target

*-p* _PID_[,_PID_]
	These processes, with their threads and descendants, existing or new. Spaces
	and newlines separate ids too, as in *-p "$(pidof nginx)"*.

*-t* _TID_
	This one thread.

*-G* _CGROUP_
	This cgroup (v2) and those below it, by its folder or by its path in
	/proc/PID/cgroup.

*--unit* _NAME_
	This systemd unit, across restarts. Its .service may be left out.

*--container* _NAME_
	This container, across restarts, by its name or the start of its id.

*--pod* _NAMESPACE_/_NAME_
	All containers of this pod, also once it has been replaced.

*-a*
	Every process on the machine.

*--* _COMMAND_...
	Run this command, and trace it until it exits.

## Counting

*-d* _SECONDS_
	Stop after this long. Otherwise tracing ends at Ctrl-C, or with the target.

*-e* _LIST_
	Only these calls, such as read,write. It takes globs, and the classes %file,
	%desc, %network, %process, %memory, %signal, %ipc and %clock, as *strace*(1)
	does. Those after a ! are left out.

*--by* _KEY_[,_KEY_]
	Give each call a row for each value of one key or two: kind (of file), file,
	path (as given to a call such as openat), peer (of a socket), thread,
	process, comm (a thread's name), cgroup, unit, container or pod. The default, call, is one row. A
	table has a total for each value of the first key.

*--no-children*
	Leave out the target's child processes.

*-r* _N_
	Run the command _N_ times, into one result that holds the sums. *-d* limits
	each run, and a run that fails is the last. It does not go with *-i*. For
	*stat*, measure any target _N_ times, and give the standard deviation.

*--keep-arguments*
	Put the command's arguments in the page and the JSON. They may hold secrets,
	so by default only its name is kept.

*--light*
	Attach only for short windows, and estimate the counts. This is for
	production: while attached, the tracepoints slow every process on the
	machine. It takes no probes, stacks or single calls.

## Engine

*--engine* _ENGINE_
	probe times kernel functions, and splits even a call that happens once.
	sample takes kernel stacks, and needs no function probes. The default, auto,
	uses probes where they attach and while they cost little.

*--probe-type* _TYPE_
	The default, auto, takes the first of fentry and kprobe that attaches.

*--tracepoints* auto|raw|classic
	The default, auto, takes classic tracepoints only where the kernel preempts
	programs on raw ones, and would then skip calls. They cost more. With raw on
	such a kernel, counts may be estimates.

*--no-probe* _LIST_
	Leave these kernel functions without probes. With io_uring in the list, its
	requests are not counted.

## Single calls

*--slowest* _N_
	List the _N_ calls, at most 10,000, with the most CPU time plus stall. Each
	has its file, result, reason for waiting, waker and stack.

*--slower-than* _TIME_
	List every call that takes this long, idle ones too, as in 500us or 2ms.
	Past 1,000 calls, or the _N_ of *--slowest*, the slowest are kept and the
	rest counted. *--format timeline* writes them for Perfetto, and takes 1ms if
	neither option is given.

## Stacks

*--stacks*
	Keep stacks in the result, for a flame graph.

*--unwind* _WAY_
	The default, auto, unwinds a copy of the stack, and reads the frames of
	CPython 3.9 to 3.14 and of HotSpot 17, 21 and 25. dwarf gives only native
	frames: up to 256, within 32 KiB of stack. fp copies nothing, needs frame
	pointers, and follows up to 127. A stack that ends early starts with the
	frame [stack cut].

*--wait*
	Add the stacks of time off the CPU, each with its reason.

*--stalls*
	Like *--wait*, but leave out the waits for events, unless they are behind a
	bottleneck.

## Output

*--format* _FORMAT_
	The default follows the extension of *-o*, and is otherwise a table.

*-o* _FILE_
	Write here. A regular file is replaced atomically, also behind a symbolic
	link, and - is standard output.

*-i* _SECONDS_
	Also report at this interval. On a terminal the table redraws in place.

*--listen* _ADDRESS_:_PORT_
	With *-i*, serve /metrics to Prometheus. A bare port is on loopback.

*-T* _N_
	Only the top _N_ rows of a table. JSON is never trimmed.

*--full*
	The whole table. A file or a pipe gets it anyway.

*--brief*
	The answer and the rows that matter, on one screen. A terminal gets it anyway.

*--sort* _KEY_
	The order of the rows. The default is cpu; stall is the time held up. With
	p99 or max, a table also lists the first rows' percentiles.

## For diff

*--vs*
	The results before it are old, and those after it new. Two results need none.

*--fail-above* _PERCENT_
	Exit with 1 if the calls' CPU time grew by more than this, and by more than
	its error. Exit with 125 if a result has no calls.

*--per* _UNIT_
	Compare per run (the default), call or second, or with call:_NAME_ per call
	of that name, such as accept4. Requests of io_uring count too. A server that keeps a CPU busy needs that, or
	*--units*.

*--units* _OLD_,_NEW_
	Compare per unit of work, such as a request. Give each side's total, or a
	count for each result in their order.

## For bench

*--file* _PATH_
	In the experiment _read_, time this file alone.

*--dump-vdso* _FILE_
	Also write the vDSO here, for *objdump*(1).

*--runs* _N_
	Time each row _N_ times, and not for a set time.

*--fifo*
	Run under SCHED_FIFO.

## For verify

*--kind* _KIND_
	Only this kind of file. It may be repeated.

*--calls* _N_
	Trace this many reads of each file and size. The default is 2000000 for
	samples, and 100000 for probes.

*--uncorrected*
	Leave the engines' own cost in, to see the check fail.

## General

*--verbose*
	Show libbpf's log.

*-h*, *--help*
	Show the options of the program, or of a subcommand.

*--version*
	Show the version.

# PRIVILEGES

Tracing needs root, or capabilities in its place. CAP_BPF and CAP_PERFMON give
counts, totals and waits. The columns also need CAP_SYSLOG, and CAP_SYS_ADMIN
where kernel.perf_event_paranoid is above 2, as on Debian. Whoever can run the
program with these can trace every process.

*report*, *diff* and *doctor* need no privileges, and *bench* only for the rows
of the kernel module.

# ENVIRONMENT

_NO_COLOR_
	Turns colour off.

_TMPDIR_
	Where *bench* makes its files. The default is /var/tmp.

# EXIT STATUS

_0_
	Success.

_1_
	*verify* or *diff --fail-above* found a difference.

_2_
	Wrong usage.

_125_
	The tool failed.

With a _COMMAND_ it is the command's status, with 126, 127 and 128 + signal as a
shell gives them.

# EXAMPLES

Trace a server and its workers for ten seconds:

```
sudo syscall-split -p "$(cat /run/nginx.pid)" -d 10
```

See which files a command's reads spend their time on:

```
sudo syscall-split -e read --by file -- grep -r TODO src
```

Watch a service in production:

```
sudo syscall-split --unit nginx --light -i 5
```

Draw a flame graph of a program without frame pointers:

```
sudo syscall-split flame -o make.svg -- make
```

Save five runs, make a page of them, and fail if they are a quarter slower than
before:

```
sudo syscall-split -r 5 -o new.json -- ./job
syscall-split report new.json -o new.html
syscall-split diff old.json new.json --fail-above 25
```

Time each way into the kernel:

```
syscall-split bench gates
```

# SEE ALSO

*perf-stat*(1), *perf-trace*(1), *strace*(1), *syscalls*(2), *capabilities*(7)

The full manual is in the source's docs folder. The Debian package has it in
/usr/share/doc/syscall-split.
