/* The slow calls as Trace Event JSON, which Perfetto opens: one event on each line. */
#include <math.h>

#include "report/format.h"
#include "report/slow_words.h"
#include "store/save_slow.h"

#define US_DECIMALS 3

struct timeline {
	FILE *out;
	const char *separator;
	double zero_ns; /* Perfetto drops what has a time below 0 */
	uint64_t arrows;
};

struct track {
	int pid;
	int tid;
};

static json_object *new_event(const char *phase, const char *name, struct track track)
{
	json_object *event = json_object_new_object();

	put_member(event, "ph", string_json(phase));
	put_member(event, "name", string_json(name));
	put_member(event, "pid", count_json((uint64_t)track.pid));
	put_member(event, "tid", count_json((uint64_t)track.tid));
	return event;
}

static void write_json(FILE *out, json_object *object)
{
	fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(object);
}

static void write_event(struct timeline *self, json_object *event)
{
	fputs(self->separator, self->out);
	self->separator = ",\n";
	write_json(self->out, event);
}

static json_object *timed_event(const struct timeline *self, const char *phase,
				const char *category, const char *name, struct track track,
				double ns)
{
	json_object *event = new_event(phase, name, track);

	put_member(event, "cat", string_json(category));
	put_member(event, "ts", figure_json((ns - self->zero_ns) / 1000, US_DECIMALS));
	return event;
}

/* It takes over `args`, which may be NULL. */
static void write_slice(struct timeline *self, const char *category, const char *name,
			struct track track, double from_ns, double to_ns, json_object *args)
{
	json_object *event = timed_event(self, "X", category, name, track, from_ns);

	put_member(event, "dur", figure_json((to_ns - from_ns) / 1000, US_DECIMALS));
	if (args)
		put_member(event, "args", args);
	write_event(self, event);
}

static void write_name(struct timeline *self, const char *of, struct track track, const char *name)
{
	json_object *event = new_event("M", of, track);

	put_member(put_member(event, "args", json_object_new_object()), "name",
		   string_json(name ?: ""));
	write_event(self, event);
}

static void name_track(struct timeline *self, struct track track, const char *comm)
{
	write_name(self, "thread_name", track, comm);
	if (track.pid == track.tid)
		write_name(self, "process_name", track, comm);
}

/* An arrow joins two slices, and the waker's own call may have been too fast to have one. */
static void write_arrow(struct timeline *self, const struct slow_call *call, double from_ns,
			double to_ns)
{
	struct track waker = { call->waker.pid, call->waker_tid };
	AUTO_FREE char *name = xasprintf("%s%swakes %s", call->waker.syscall,
					 *call->waker.syscall ? " " : "", call->about.comm ?: "");
	json_object *start = timed_event(self, "s", "waking", "wakes", waker, from_ns);
	json_object *end = timed_event(self, "f", "waking", "wakes",
				       (struct track){ call->about.pid, call->about.tid }, to_ns);

	self->arrows++;
	put_member(start, "id", count_json(self->arrows));
	put_member(end, "id", count_json(self->arrows));
	put_member(end, "bp", string_json("e"));
	name_track(self, waker, call->waker.comm);
	write_slice(self, "waking", name, waker, from_ns, from_ns + 1, NULL);
	write_event(self, start);
	write_event(self, end);
}

/* The call is shorter by what tracing took, so its wait is cut to fit. */
static void write_call(struct timeline *self, const struct slow_call *call)
{
	struct track track = { call->about.pid, call->about.tid };
	double start_ns = (double)call->start_ns, end_ns = start_ns + call->total_ns;
	double left_ns = fmin(end_ns, start_ns + call->longest.after_ns);
	double runnable_ns = fmin(end_ns, left_ns + call->longest.sleep_ns);
	double running_ns = fmin(end_ns, runnable_ns + call->longest.runq_ns);
	double woken_ns = start_ns + call->woken_after_ns;
	bool of_sleep = call->reason != REASON_CPU && call->reason != REASON_THROTTLED;
	AUTO_FREE char *name = xasprintf("%s%s%s%s", call->syscall, slow_subject(call) ? " " : "",
					 slow_subject(call) ?: "",
					 call->end == END_IN_PROGRESS ? " (in progress)" : "");
	AUTO_FREE char *sleep =
		xasprintf("wait: %s", of_sleep ? reason_names[call->reason] : "asleep");

	name_track(self, track, call->about.comm);
	write_slice(self, "call", name, track, start_ns, end_ns, slow_call_json(call));
	if (runnable_ns > left_ns)
		write_slice(self, "wait", sleep, track, left_ns, runnable_ns, NULL);
	if (running_ns > runnable_ns)
		write_slice(self, "wait",
			    call->reason == REASON_THROTTLED ? "wait: throttled" : "wait: cpu",
			    track, runnable_ns, running_ns, NULL);
	if (call->has_waker && call->waker.in_target && call->waker_tid)
		write_arrow(self, call, woken_ns, fmin(woken_ns + 1, end_ns - 1));
}

void report_timeline(FILE *out, const struct result *result,
		     const struct report_style *style UNUSED)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	AUTO_FREE char *heading = slow_heading(&result->slow);
	struct timeline self = { out, "\n" };
	json_object *about = json_object_new_object();

	vec_each(call, &result->slow.calls)
		self.zero_ns = fmin(self.zero_ns, (double)call->start_ns);
	fputs("{\"traceEvents\":[", out);
	vec_each(call, &result->slow.calls)
		write_call(&self, call);
	fputs("\n],\"displayTimeUnit\":\"ns\",\"otherData\":", out);
	put_member(about, "calls", string_json(heading));
	put_member(about, "left_out", count_json(result->slow.left_out));
	put_member(about, "started_unix_ns", json_object_new_int64(result->started_unix_ns));

	json_object *array = put_member(about, "notes", json_object_new_array());

	vec_each(note, &notes)
		append_item(array, string_json(*note));
	write_json(out, about);
	fputs("}\n", out);
}
