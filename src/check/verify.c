#include "check/verify.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "capture/capture.h"
#include "check/verify_findings.h"
#include "check/verify_worker.h"
#include "report/format.h"
#include "system/host/facts.h"
#include "system/host/privileges.h"
#include "system/module/module.h"
#include "system/timing/ladder.h"

#define DEFAULT_CALLS 100000
#define DEFAULT_SAMPLED_CALLS 2000000 /* samples come at the rate of any trace, which is slow */
#define ROUNDS 5		      /* of each case's rungs, before and after each trace */
#define CALLS_PER_ROUND 31
#define ATTEMPTS 3
#define MAX_PARTS 9
#define MIN_CALLS_PER_PART 500

static const size_t sizes[] = { 0, 1, 4096 };

static const struct {
	enum engine_choice engine;
	enum probe_type probe_type;
} contenders[CONTENDER_COUNT] = {
	[CONTENDER_SAMPLE] = { CHOOSE_SAMPLE, PROBE_AUTO },
	[CONTENDER_FENTRY] = { CHOOSE_PROBE, PROBE_FENTRY },
	[CONTENDER_KPROBE] = { CHOOSE_PROBE, PROBE_KPROBE },
};

struct verifier {
	const struct trace_request *tracing;
	uint64_t calls; /* 0 for the default */
	int cpu;	/* on which every read is made */
	int module_fd;	/* negative without it */
	struct worker worker;
	struct findings findings;
	struct sheet *sheet;
	struct error *err;
};

static void verifier_close(struct verifier *self)
{
	worker_close(&self->worker);
	release_fd(&self->module_fd);
	findings_free(&self->findings);
}

static int time_round(struct verifier *self, struct read_case *read_case)
{
	CLEANUP(readable_close) struct readable readable;
	struct rungs rungs = rungs_untimed();
	int code = readable_open(&readable, read_case->kind, read_case->size, self->err);

	code = code ?: ladder_time(&readable, CALLS_PER_ROUND, &rungs, self->err);
	if (!code && self->module_fd >= 0)
		code = module_time_read(self->module_fd, &readable, CALLS_PER_ROUND, &rungs,
					self->err);
	if (code)
		return code;
	if (self->module_fd >= 0 && isnan(rungs.at[RUNG_DISPATCHER].median_ns))
		sheet_note(self->sheet, "The module cannot reach this kernel's dispatcher, so its "
					"`entry` is the time of an unknown system call.");
	*vec_push(&read_case->rounds) = rungs;
	return 0;
}

/* Only while nothing is attached, since tracepoints and probes slow every process. */
static int time_references(struct verifier *self)
{
	cpu_set_t affinity;
	int code = 0;

	timing_pin(&affinity);
	timing_pin_to(self->cpu);
	for (int round = 0; round < ROUNDS; round++)
		vec_each(read_case, &self->findings.cases)
			code = code ?: time_round(self, read_case);
	timing_unpin(&affinity);
	return code;
}

static int trace_reads(struct verifier *self, struct capture *capture,
		       const struct read_case *read_case, uint64_t calls, struct result *result)
{
	int code = worker_begin(&self->worker, read_case->kind, read_case->size, calls, self->err);

	if (code)
		return code;
	code = capture_wait(capture, UINT64_MAX, self->worker.done_fd, self->err);
	if (code < 0)
		return code;
	code = worker_finish(&self->worker, self->err);
	capture_result(capture, false, result);
	return code;
}

static int trace_part(struct verifier *self, struct capture *capture,
		      const struct read_case *read_case, uint64_t calls,
		      struct figure figures[SPAN_COUNT][MAX_PARTS], size_t part)
{
	CLEANUP(result_free) struct result result = { 0 };
	int code = trace_reads(self, capture, read_case, calls, &result);

	if (code)
		return code;
	report_pass_on_notes(self->sheet, "", &result);
	vec_each(row, &result.rows) {
		if (strcmp(row->syscall, "read") || row->calls != calls)
			continue;
		for (enum span span = 0; span < SPAN_COUNT; span++)
			figures[span][part] = agree_traced(row, span);
		return 0;
	}
	return fail(self->err, -EIO, "the trace did not count the %" PRIu64 " reads that were made",
		    calls);
}

/*
 * Probes time few of a hot loop's calls, and an interrupt in one of those counts for all that it
 * stands for. The references are medians and leave interrupts out, so the probes' figure is the
 * median of several traces. Samples set interrupts aside, and are best kept together.
 */
static int trace_case(struct verifier *self, struct capture *capture, enum contender contender,
		      struct read_case *read_case)
{
	bool probes = contenders[contender].engine == CHOOSE_PROBE;
	uint64_t calls = self->calls ?: probes ? DEFAULT_CALLS : DEFAULT_SAMPLED_CALLS;
	bool in_parts = probes && calls >= MAX_PARTS * MIN_CALLS_PER_PART;
	size_t parts = in_parts ? MAX_PARTS : 1;
	struct figure figures[SPAN_COUNT][MAX_PARTS];

	for (size_t part = 0; part < parts; part++) {
		int code = trace_part(self, capture, read_case, calls / parts, figures, part);

		if (code)
			return code;
	}
	for (enum span span = 0; span < SPAN_COUNT; span++)
		read_case->traced[contender][span] = agree_middle(figures[span], parts);
	read_case->attempts[contender]++;
	return 0;
}

/* A burst of noise can spoil a trace and miss the references, but a real mismatch comes back. */
static bool is_due(const struct verifier *self, const struct read_case *read_case,
		   enum contender contender)
{
	return !read_case->attempts[contender] ||
	       findings_mismatches(&self->findings, read_case, contender);
}

static bool has_cases_due(const struct verifier *self, enum contender contender)
{
	vec_each(read_case, &self->findings.cases)
		if (self->findings.runs[contender] && is_due(self, read_case, contender))
			return true;
	return false;
}

static int trace_cases(struct verifier *self, enum contender contender, bool is_first)
{
	struct trace_request request = *self->tracing;
	struct capture *capture = NULL;
	struct capture_scope scope;

	request.target = (struct target_spec){ .kind = TARGET_PROCESSES,
					       .ids = { &self->worker.pid, 1, 1 } };
	request.keeps_rates = true;
	request.engine = contenders[contender].engine;
	request.probe_type = contenders[contender].probe_type;

	int code = capture_open(&capture, &request, self->err)
			   ?: capture_start(capture, &scope, self->err);

	if (code && is_first) {
		self->findings.runs[contender] = false;
		self->findings.unavailable[contender] = *self->err;
		capture_close(capture);
		return 0;
	}
	vec_each(read_case, &self->findings.cases)
		if (!code && is_due(self, read_case, contender))
			code = trace_case(self, capture, contender, read_case);
	capture_close(capture);
	return code;
}

static int measure(struct verifier *self)
{
	int attempts = self->tracing->uncorrected ? 1 : ATTEMPTS;
	int code = time_references(self);

	for (int attempt = 0; attempt < attempts; attempt++)
		for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++)
			if (!code && has_cases_due(self, contender))
				code = trace_cases(self, contender, !attempt)
					       ?: time_references(self);
	if (code)
		return code;
	for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++)
		if (self->findings.runs[contender])
			return 0;
	return -EOPNOTSUPP; /* `err` says why the last of them is unavailable */
}

static bool is_asked_for(const struct trace_request *tracing, enum contender contender)
{
	if (tracing->engine != CHOOSE_AUTO && tracing->engine != contenders[contender].engine)
		return false;
	return tracing->probe_type == PROBE_AUTO ||
	       tracing->probe_type == contenders[contender].probe_type;
}

static void plan(struct verifier *self, const struct verify_request *request)
{
	struct error why_not;

	for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++)
		self->findings.runs[contender] = is_asked_for(self->tracing, contender);
	for (enum readable_kind kind = 0; kind < VERIFIED_KINDS; kind++)
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			if (!request->kinds || request->kinds & 1U << kind)
				*vec_push(&self->findings.cases) =
					(struct read_case){ .kind = kind, .size = sizes[i] };

	self->module_fd = module_open(&why_not);
	self->findings.reference = self->module_fd < 0 ? REFERENCE_LADDER : REFERENCE_MODULE;
	if (self->module_fd < 0)
		sheet_note(self->sheet,
			   "The reference is the user-space ladder, which cannot tell `dispatch` "
			   "from `vfs`, because %s.",
			   why_not.text);
	if (self->tracing->uncorrected)
		sheet_note(self->sheet, "The engines' figures include their own cost, as "
					"--uncorrected asks, so mismatches are to be expected.");
}

int verify(const struct verify_request *request, const struct trace_request *tracing,
	   struct sheet *sheet, struct error *err)
{
	CLEANUP(verifier_close)
	struct verifier self = {
		.tracing = tracing,
		.calls = request->calls,
		.cpu = sched_getcpu(),
		.module_fd = -1,
		.worker.done_fd = -1,
		.sheet = sheet,
		.err = err,
	};
	int code = privileges_check(err) ?: worker_open(&self.worker, self.cpu, err);

	if (code)
		return code;
	plan(&self, request);
	code = measure(&self);
	if (code)
		return code;
	host_describe(&sheet->machine);
	return findings_show(&self.findings, sheet);
}
