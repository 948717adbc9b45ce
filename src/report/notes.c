/* The sentences for a result's notes. */
#include "report/format.h"

/* A note's subject, or else its share, goes between the two parts. */
static const char *const
	sentences[NOTE_KIND_COUNT]
		 [2] = {
			 [NOTE_SAVED] = { "", "" },
			 [NOTE_NO_SYMBOLS] = { "The kernel hides its symbols, so calls are not split. The columns need ",
					       "." },
			 [NOTE_NO_SAMPLES] = { "The kernel allows no samples, so calls are not split. Samples need ",
					       "." },
			 [NOTE_NO_SAMPLES_BESIDE_PROBES] = { "The kernel allows no samples, so time outside calls is not split. Samples need ",
							     "." },
			 [NOTE_FEW_SAMPLES] = { "Only ",
						" of the expected samples came (very brief turns on a CPU, throttling, or a CPU that was not sampled); the columns assume that the rest of the time was alike." },
			 [NOTE_TOO_BUSY] = { "Probes would cost this busy machine over ",
					     " of a CPU, so samples split the calls." },
			 [NOTE_PROBES_LEFT] = { "The probes were taken off, as they cost the machine over ",
						" of a CPU. Samples split the calls from then on." },
			 [NOTE_PROBES_SKIPPED] = { "The kernel preempted our probes, and skipped them for other threads meanwhile, so samples split the calls." },
			 [NOTE_FAMILY_UNNAMED] = { "This kernel has no symbol for ",
						   ", so `vfs` and `op` under it are `unsplit`." },
			 [NOTE_FAMILY_UNPROBED] = { "",
						    " could not be probed, so its calls are `unsplit`." },
			 [NOTE_METHOD_UNPROBED] = { "",
						    " could not be probed, so `vfs` and `op` of its files are `unsplit`." },
			 [NOTE_METHOD_LATE] = { "Until a file's method has a probe, its `vfs` and `op` are `unsplit`." },
			 [NOTE_CROWDED] = { "Another tracer is on the syscall tracepoints. Counts are exact, but `entry` is less certain." },
			 [NOTE_CROWDED_ESTIMATE] = { "Another tracer is on the syscall tracepoints. Counts and `entry` are less certain." },
			 [NOTE_TABLE_FULL] = { "There were too many rows, so small ones are folded into `(other)`. Each call's total is exact. A row whose count has a + may have lost some calls to it." },
			 [NOTE_TABLE_FULL_ESTIMATE] = { "There were too many rows, so some are folded into `(other)`." },
			 [NOTE_ESTIMATED] = { "Under --light, counts and waits are estimated from short windows, which can miss rare calls and bursts. Latencies are not measured." },
			 [NOTE_TOOL_CPU] = { "Beside what it cost the target, the tool itself used ",
					     " of a CPU." },
			 [NOTE_NO_WINDOW] = { "A period was too short to hold a window, and its calls are not counted." },
			 [NOTE_OUT_OF_DESCRIPTORS] = { "The limit on open files was reached, so names, probes and unfinished waits may be missing. Raise it with ulimit -n." },
			 [NOTE_CALLS_SKIPPED] = { "The kernel preempted our programs, and skipped them for some calls, so counts are estimates. Exact ones need classic tracepoints: run it as root, without --tracepoints raw." },
			 [NOTE_SECCOMP] = { "The target runs under seccomp. The filter's time is in `entry`, and a call with few samples gets the mean of all calls." },
			 [NOTE_SHORT_STACKS] = { "Most user stacks stop short, as in programs built without frame pointers: leave out --unwind fp." },
			 [NOTE_CUT_WALK] = { "Stacks under [stack cut] reached the limit of ",
					     " frames for frame pointers. Unwinding a copy of the stack follows more." },
			 [NOTE_CUT_BY_SYSCTL] = { "Stacks under [stack cut] reached the limit of ",
						  " frames that sysctl kernel.perf_event_max_stack sets." },
			 [NOTE_CUT_UNWINDING] = { "Stacks under [stack cut] reached the limit of ",
						  " frames." },
			 [NOTE_CUT_COPY] = { "Stacks under [stack cut] go on outside the ",
					     " KiB that are copied, or on another stack." },
			 [NOTE_RUN_FAILED] = { "Run ",
					       " failed or was interrupted, and was the last. It is in the sums, and may have done less than a whole run." },
			 [NOTE_RUNS_STOPPED] = { "The repeats were stopped after run ", "." },
			 [NOTE_SWITCHES_UNTIMED] = { "The machine was too busy to measure what tracing adds to a context switch. This target switches often, so its CPU time reads high." },
			 [NOTE_SLOW_LOST] = { "Slow calls came faster than they could be read, so their list may lack some. Ask for fewer, or for longer ones." },
			 [NOTE_SLOW_WITHOUT_STACKS] = { "The slow calls have no stacks. Those need ",
							"." },
			 [NOTE_URING_LIGHT] = { "The target uses io_uring, whose requests --light does not count." },
			 [NOTE_URING_UNKNOWN] = { "The target's io_uring requests are not counted: this kernel's tracepoints for them are missing or unfamiliar, or --no-probe left them out." },
			 [NOTE_URING_DISABLED] = { "The target asked for an io_uring, which sysctl kernel.io_uring_disabled forbids." },
			 [NOTE_URING_UNFOLLOWED] = { "Too many io_uring requests were in flight to follow each. Some lack their latency, count as inline, or lack the result of a skipped completion." },
			 [NOTE_SKIPPED_DESPITE_CLASSIC] = { "The kernel skipped our programs for some calls, because it had preempted another program's use of a BPF map on their CPU. So counts are estimates." },
			 [NOTE_STACKS_REFUSED] = { "Some frames are missing or lack names, because we may not read the target's mappings or files. That needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH." },
			 [NOTE_FILE_UNREAD] = { "Reading ",
						" failed or took too long, so its frames lack names." },
			 [NOTE_NAMES_LATE] = { "Some frames are missing or lack names, because the target's files could not be read in time." },
			 [NOTE_THREADS_UNLISTED] = { "The kernel failed to list the threads (",
						     "), so waits and calls in progress may be missing." },
			 [NOTE_DEBUGGER] = { "The target runs under ",
					     ", whose stops can make each call many times slower. Times are of that, so there is no advice on what calls cost. Trace the target without it." },
			 [NOTE_TRACERS_CHANGED] = { "Another tracer came to the syscall tracepoints, or left them, during the trace. Its cost is taken out only roughly, and the intervals are wider for that." },
			 [NOTE_CUT_RULES] = { "Stacks under [stack cut] end at code that has neither unwinding tables nor a frame pointer." },
			 [NOTE_NOT_COPIED] = { "Stacks came faster than they could be read, so some have only what frame pointers give. Leave out --wait, or trace fewer threads." },
			 [NOTE_PYTHON_UNREAD] = { "This Python's own frames could not be read. That needs CPython 3.9 to 3.14, built with the GIL and for glibc. From 3.12, -X perf names them on any build." },
			 [NOTE_JVM_UNREAD] = { "This JVM's frames could not be read. That needs HotSpot 17, 21 or 25, which still runs, and CAP_SYS_PTRACE. Or start it with -XX:+PreserveFramePointer, and run jcmd PID Compiler.perfmap." },
			 [NOTE_NODE_UNNAMED] = { "JavaScript's frames are [unknown]. For their names, start node with --perf-basic-prof --interpreted-frames-native-stack." },
			 [NOTE_CODE_UNNAMED] = { "Frames of generated code are [unknown]. For their names, have its runtime write /tmp/perf-PID.map." },
			 [NOTE_INTERPRETER_UNREAD] = { "These are an interpreter's frames, and only Python's and Java's programs can be read through theirs. Look for the same calls in this language's own profiler." },
			 [NOTE_JOINED_LATE] = { "The target started again before its name could be read, so its first calls after that are not counted." },
			 [NOTE_IMPLAUSIBLE_CALIBRATION] = { "The machine was too unsteady to measure what tracing costs, so times may be off by more than their intervals. Counts are not affected." },
		 };

text_list report_notes(const struct result *result)
{
	text_list list = { 0 };

	vec_each(note, &result->notes) {
		const char *const *parts = sentences[note->kind];
		AUTO_FREE char *share =
			xasprintf("%.*f%%", note->share < 0.02 ? 2 : 0, 100 * note->share);

		*vec_push(&list) =
			parts[1] ? xasprintf("%s%s%s", parts[0], note->subject ?: share, parts[1])
				 : xstrdup(parts[0]);
	}
	return list;
}

void report_pass_on_notes(struct sheet *sheet, const char *prefix, const struct result *result)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);

	vec_each(note, &notes)
		sheet_note(sheet, "%s%s", prefix, *note);
}
