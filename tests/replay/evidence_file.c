#include "evidence_file.h"

#include <json-c/json.h>
#include <string.h>
#include <zlib.h>

/* One description of each struct serves both ways: it reads `node`, or it fills it. */
struct io {
	bool reads;
	json_object *node; /* NULL for one that was left out */
};

static struct io enter(struct io io, const char *key)
{
	return (struct io){ io.reads, io.reads ? json_object_object_get(io.node, key)
					       : json_object_new_object() };
}

static void leave(struct io io, const char *key, struct io inner)
{
	if (io.reads)
		return;
	if (json_object_object_length(inner.node))
		json_object_object_add(io.node, key, inner.node);
	else
		json_object_put(inner.node);
}

static double number(struct io io, const char *key, double value)
{
	if (io.reads)
		return json_object_get_double(json_object_object_get(io.node, key));
	if (value != 0)
		json_object_object_add(io.node, key,
				       value == floor(value) && fabs(value) < 0x1p62
					       ? json_object_new_int64((int64_t)value)
					       : json_object_new_double(value));
	return value;
}

static void text(struct io io, const char *key, char **value)
{
	if (io.reads)
		*value = xstrdup_or_null(
			json_object_get_string(json_object_object_get(io.node, key)));
	else if (*value)
		json_object_object_add(io.node, key, json_object_new_string(*value));
}

static void name(struct io io, const char *key, char *value, size_t size)
{
	AUTO_FREE char *copy = io.reads ? NULL : xstrdup(value);

	text(io, key, &copy);
	snprintf(value, size, "%s", copy ?: "");
}

#define NAME(field) name(io, #field, self->field, sizeof(self->field))
#define NUMBER(field)                                                                              \
	(self->field = (__typeof__(self->field))number(io, #field, (double)self->field))
#define TEXT(field) text(io, #field, &self->field)

#define KEYED(key, describe, pointer)                                                              \
	do {                                                                                       \
		struct io nested = enter(io, key);                                                 \
		describe(nested, pointer);                                                         \
		leave(io, key, nested);                                                            \
	} while (0)
#define PART(describe, field) KEYED(#field, describe, &self->field)

typedef void (*describer)(struct io io, void *item);

static void number_item(struct io io, void *item)
{
	*(double *)item = number(io, "is", *(double *)item);
}

static void part_item(struct io io, void *item)
{
	enum part *part = item;
	AUTO_FREE char *name = io.reads ? NULL : xstrdup_or_null(part_names[*part]);

	text(io, "is", &name);
	*part = name ? part_named(name) : PART_UNKNOWN;
}

static void reason_item(struct io io, void *item)
{
	enum reason *reason = item;
	AUTO_FREE char *name = io.reads ? NULL : xstrdup(reason_names[*reason]);

	text(io, "is", &name);
	*reason = reason_named(name);
}

static void text_item(struct io io, void *item)
{
	text(io, "is", item);
}

/* An array is an object with its indices for keys, so that empty items take no room. */
static void items(struct io io, describer describe, void *first, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *key = xasprintf("%zu", i);

		KEYED(key, describe, (char *)first + i * size);
	}
}

#define ARRAY(describe, field)                                                                     \
	do {                                                                                       \
		struct io inner = enter(io, #field);                                               \
		items(inner, describe, self->field, ARRAY_SIZE(self->field),                       \
		      sizeof(*self->field));                                                       \
		leave(io, #field, inner);                                                          \
	} while (0)

#define LIST(describe, field)                                                                      \
	do {                                                                                       \
		struct io inner = enter(io, #field);                                               \
		size_t length = (size_t)number(inner, "length", (double)self->field.len);          \
		while (self->field.len < length)                                                   \
			(void)vec_push(&self->field);                                              \
		items(inner, describe, self->field.at, length, vec_item_size(&self->field));       \
		leave(io, #field, inner);                                                          \
	} while (0)

/* Defines NAME_io(), whose body sees a `struct NAME *self`. */
#define DESCRIBE(name)                                                                             \
	static void name##_members(struct io io, struct name *self);                               \
	static void name##_io(struct io io, void *item)                                            \
	{                                                                                          \
		name##_members(io, item);                                                          \
	}                                                                                          \
	static void name##_members(struct io io, struct name *self)

// clang-format off
DESCRIBE(estimate) { NUMBER(value); NUMBER(error); }
DESCRIBE(mitigation) { TEXT(name); TEXT(status); }
DESCRIBE(note) { NUMBER(kind); TEXT(subject); NUMBER(share); }
DESCRIBE(errno_count) { NAME(name); NUMBER(count); }
DESCRIBE(latency_bucket) { NUMBER(from_ns); NUMBER(to_ns); NUMBER(calls); }
DESCRIBE(pattern_sum) { NUMBER(calls); NUMBER(cpu_ns); NUMBER(bytes); }
DESCRIBE(measure) { NUMBER(sum); NUMBER(squares); NUMBER(products); }

DESCRIBE(machine)
{
	TEXT(kernel); TEXT(cpu); TEXT(clocksource); LIST(mitigation_io, mitigations);
}

DESCRIBE(probe_costs)
{
	NUMBER(stopwatch_ns); NUMBER(inside_ns); NUMBER(vfs_outside_ns); NUMBER(method_outside_ns);
	NUMBER(error); NUMBER(dispatcher_ns); NUMBER(added_ns); NUMBER(file_added_ns);
	NUMBER(timing_ns);
}

DESCRIBE(calibration)
{
	PART(estimate_io, entry_ns); PART(estimate_io, residue_ns); PART(probe_costs_io, probes);
	NUMBER(stopwatch_ns); NUMBER(clock_error); NUMBER(added_ns); NUMBER(timing_ns);
	NUMBER(sample_ns); NUMBER(interrupt_ns); NUMBER(sample_error_ns); NUMBER(cold_factor);
	NUMBER(switches.added_ns); NUMBER(switches.unclocked_ns);
	NUMBER(usual.dispatcher_ns); NUMBER(usual.lookup_ns); NUMBER(usual.vfs_ns);
	NUMBER(added_error); NUMBER(gauge_ns); NUMBER(implausible); NUMBER(crowded);
}

DESCRIBE(group)
{
	NUMBER(other); TEXT(file_kind); TEXT(path); NUMBER(pid); NUMBER(tid); TEXT(comm);
	TEXT(peer); NUMBER(by_comm); TEXT(cgroup); TEXT(unit); TEXT(container); TEXT(pod_namespace);
	TEXT(pod);
}

DESCRIBE(tally)
{
	NAME(syscall); NUMBER(row); NUMBER(abi); PART(group_io, group);
	NUMBER(calls); NUMBER(bytes); NUMBER(errors); NUMBER(interrupted); NUMBER(stopped);
	LIST(errno_count_io, errnos); NUMBER(wait_ns); NUMBER(waits); NUMBER(runq_ns);
	NUMBER(extra_waits); NUMBER(throttled_ns); NUMBER(waking_ns); NUMBER(tail_ns);
	NUMBER(idle_exit_ns);
	NUMBER(clocked); NUMBER(timed); NUMBER(timed_ns); NUMBER(timed_variance);
	NUMBER(probed); NUMBER(stamped); NUMBER(opaque); ARRAY(number_item, layer_ns);
	NUMBER(is_request); NUMBER(requests.polled); NUMBER(requests.offloaded);
	NUMBER(requests.multishot);
	NUMBER(removed_ns); NUMBER(max_ns); LIST(latency_bucket_io, latencies);
	ARRAY(pattern_sum_io, patterns);
}

DESCRIBE(stack)
{
	json_object *frames = io.reads ? json_object_object_get(io.node, "frames")
				       : json_object_new_array();

	if (io.reads) {
		self->depth = (uint32_t)json_object_array_length(frames);
		self->frames = xcalloc(self->depth, sizeof(*self->frames));
	} else {
		json_object_object_add(io.node, "frames", frames);
	}
	for (uint32_t i = 0; i < self->depth; i++) {
		if (io.reads)
			self->frames[i] = json_object_get_int(json_object_array_get_idx(frames, i));
		else
			json_object_array_add(frames, json_object_new_int64(self->frames[i]));
	}
	NUMBER(row); NUMBER(request); NUMBER(flags); TEXT(program); NUMBER(count); NUMBER(weight); NUMBER(wait_ns);
	NUMBER(runq_ns); NUMBER(throttled_ns); NUMBER(fault_site); NUMBER(caller); NAME(comm);
}

DESCRIBE(stack_list)
{
	LIST(text_item, functions); LIST(part_item, symbol_parts); LIST(stack_io, stacks);
}

DESCRIBE(waker) { NUMBER(by); NAME(comm); NUMBER(pid); NAME(syscall); NUMBER(in_target); NUMBER(threads); }

DESCRIBE(sleep_sum)
{
	NUMBER(row); PART(reason_item, reason); NUMBER(fault_site); NUMBER(has_waker); PART(waker_io, waker);
	NUMBER(certain_ns); NUMBER(drawn_ns); NUMBER(drawn_variance); NUMBER(awaited);
}

DESCRIBE(slow_call)
{
	NAME(syscall); NUMBER(abi); PART(group_io, about); NUMBER(start_ns); NUMBER(start_unseen);
	NUMBER(total_ns); NUMBER(wait_ns); NUMBER(stall_ns); PART(reason_item, reason);
	NUMBER(longest.after_ns); NUMBER(longest.sleep_ns); NUMBER(longest.runq_ns);
	NUMBER(has_waker); PART(waker_io, waker); NUMBER(waker_tid); NUMBER(woken_after_ns);
	NUMBER(row); NUMBER(end); NUMBER(result); NAME(error); NAME(function); TEXT(frames);
}

DESCRIBE(stratum_tally)
{
	NUMBER(calls); NUMBER(on_cpu_ns); NUMBER(queued_ns); NUMBER(sleeps);
	NUMBER(switches); ARRAY(number_item, file_calls); NUMBER(minor_faults);
}

DESCRIBE(window_sums)
{
	NUMBER(count); NUMBER(open_ns); NUMBER(open_squares); NUMBER(edges_ns);
	PART(stratum_tally_io, all); ARRAY(stratum_tally_io, strata);
}

DESCRIBE(window_calls)
{
	ARRAY(number_item, strata); NUMBER(squares); NUMBER(time_products);
	PART(measure_io, cpu); ARRAY(measure_io, file_calls);
}

DESCRIBE(off_cpu_sum)
{
	NUMBER(row); NUMBER(stratum); NUMBER(state); NUMBER(certain_ns); NUMBER(sampled_ns);
	PART(measure_io, windowed);
}

DESCRIBE(off_cpu_total) { NUMBER(ns); NUMBER(sampled_ns); NUMBER(sampled_squares); PART(measure_io, windowed); }

static void totals_item(struct io io, void *item)
{
	items(io, off_cpu_total_io, item, OFF_CPU_TOTALS, sizeof(struct off_cpu_total));
}

DESCRIBE(scan_evidence)
{
	ARRAY(stratum_tally_io, whole);
	LIST(off_cpu_sum_io, off_cpu_sums); ARRAY(totals_item, totals); NUMBER(windowed_switches); NUMBER(patching_ns); NUMBER(tool_ns);
}

DESCRIBE(skips) { NUMBER(starts); NUMBER(results); NUMBER(doubtful); }

DESCRIBE(outside_evidence)
{
	NUMBER(present); NUMBER(lifetime_ns); NUMBER(wait_ns); NUMBER(runq_ns);
	NUMBER(throttled_ns); NUMBER(displaced_ns); NUMBER(waking_ns);
}

DESCRIBE(rival) { NAME(comm); NUMBER(pid); group_io(io, &self->place); NUMBER(in_target); NUMBER(sum_ns); }
DESCRIBE(fault_samples) { ARRAY(number_item, count); ARRAY(number_item, squares); NUMBER(slowed); }
DESCRIBE(fault_file) { NUMBER(id); TEXT(path); ARRAY(fault_samples_io, kinds); }

DESCRIBE(sign) { TEXT(kind); NAME(syscall); TEXT(name); NUMBER(count); NUMBER(ns); NUMBER(amount); }
DESCRIBE(activity) { NAME(comm); NAME(syscall); NUMBER(reason); NUMBER(is_unsampled); TEXT(path); TEXT(lock); }

DESCRIBE(wait_span)
{
	NUMBER(first); NUMBER(last); NUMBER(thread); NUMBER(waker); NUMBER(activity);
	NUMBER(waker_activity); NUMBER(is_sample); NUMBER(is_join); NUMBER(is_parked);
}

DESCRIBE(evidence)
{
	NUMBER(roots.present); NUMBER(roots.instants); NUMBER(roots.lost_first); NUMBER(roots.lost_end);
	LIST(activity_io, roots.activities); LIST(wait_span_io, roots.spans);
	PART(outside_evidence_io, outside); LIST(rival_io, rivals.rivals); NUMBER(rivals.nobody_ns);
	NUMBER(rivals.tool_ns); NUMBER(rivals.tool_outside_ns);
	NUMBER(faults.present); NUMBER(faults.minor); NUMBER(faults.major); NUMBER(faults.ours_ns);
	NUMBER(faults.has_gaps);
	LIST(fault_file_io, faults.files); LIST(sign_io, examples); LIST(sign_io, quotas);
	NUMBER(by.first); NUMBER(by.second); LIST(text_item, only_calls); NUMBER(uncorrected);
	NUMBER(is_interval);
	PART(machine_io, machine); PART(calibration_io, calibration); LIST(note_io, notes);
	NUMBER(duration_ns); NUMBER(on_cpu_ns); NUMBER(stolen_ns); NUMBER(switches);
	NUMBER(lost); NUMBER(seccomp); NUMBER(tracers_changed); TEXT(debugger);
	LIST(tally_io, tallies);
	PART(skips_io, skips.calls); PART(skips_io, skips.requests); NUMBER(skips.despite_classic);
	NUMBER(samples.period_ns); NUMBER(samples.run_ns); NUMBER(samples.weight_squares);
	NUMBER(samples.gauge_ns);
	PART(stack_list_io, samples.list);
	LIST(text_item, samples.unnamed_families);
	NUMBER(sleeps.present); LIST(sleep_sum_io, sleeps.sums);
	NUMBER(probes.type); NUMBER(probes.taken_off); LIST(text_item, probes.families);
	NUMBER(probes.skips);
	NUMBER(windows.present); NUMBER(windows.patching_ns); PART(window_sums_io, windows.sums);
	LIST(window_calls_io, windows.rows); PART(scan_evidence_io, scan);
	NUMBER(flame.present); NUMBER(flame.has_waits); NUMBER(flame.by_frame_pointers);
	NUMBER(flame.only_stalls); NUMBER(flame.walk_limit); NUMBER(flame.copy_bytes);
	PART(stack_list_io, flame.list);
	NUMBER(slow.limits.most); NUMBER(slow.limits.least_ns); NUMBER(slow.left_out);
	LIST(slow_call_io, slow.calls); NUMBER(started_unix_ns); NUMBER(uring);
}
// clang-format on

bool evidence_write(const char *path, struct evidence *evidence)
{
	struct io io = { .node = json_object_new_object() };

	evidence_io(io, evidence);

	bool written = !json_object_to_file_ext(path, io.node, JSON_C_TO_STRING_NOSLASHESCAPE);

	json_object_put(io.node);
	return written;
}

bool evidence_read(const char *path, struct evidence *evidence)
{
	gzFile file = gzopen(path, "re");
	AUTO_FREE char *text = NULL;
	FILE *whole = xmemstream(&text, NULL);

	for (int byte; file && (byte = gzgetc(file)) >= 0;)
		fputc(byte, whole);
	fclose(whole);
	gzclose(file);

	struct io io = { true, json_tokener_parse(text) };

	*evidence = (struct evidence){ 0 };
	evidence_io(io, evidence);
	return json_object_put(io.node);
}
