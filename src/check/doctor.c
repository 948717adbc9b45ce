#include "check/doctor.h"

#include <string.h>
#include <unistd.h>

#include "base/processor.h"
#include "capture/capture.h"
#include "system/host/facts.h"
#include "system/host/privileges.h"
#include "system/module/module.h"
#include "system/symbols/kernel.h"

static const char *const counting_ways[] = {
	[COUNTING_RAW] = "counts and waits",
	[COUNTING_CLASSIC] =
		"counts and waits, by classic tracepoints, as this kernel preempts programs",
	[COUNTING_MAY_SKIP] =
		"counts and waits, but this kernel may skip calls unless we run as root",
};

#define AFTER_THE_ABOVE "get what is missing above, and run this again"

enum verdict {
	OK,
	MISSING,
	UNKNOWN
};

struct findings {
	bool privileged;
	bool traces;
	bool symbols;
	bool samples;
	enum verdict probes[PROBE_TYPE_COUNT];
};

static void add(struct sheet *sheet, const char *check, enum verdict verdict, const char *detail,
		const char *cure)
{
	static const char *const names[] = {
		[OK] = "ok", [MISSING] = "missing", [UNKNOWN] = "unknown"
	};
	static const enum tone tones[] = { [MISSING] = TONE_ALARM, [UNKNOWN] = TONE_FAINT };
	struct sheet_row *row = sheet_add_row(sheet);

	cure = verdict == OK ? NULL : cure;

	if (cure)
		sheet_summarise(sheet, "For %s: %s.", check, cure);
	sheet_add_text(row, check, TONE_PLAIN);
	sheet_add_text(row, names[verdict], tones[verdict]);
	sheet_add_text(row, detail, TONE_PLAIN);
	sheet_add_text(row, cure, TONE_PLAIN);
}

static enum verdict ok_if(bool present)
{
	return present ? OK : MISSING;
}

/* Attaches and calibrates as a real run does, with nobody to trace. */
static int try_tracing(struct trace_request request, struct capture_scope *scope, struct error *err)
{
	struct capture *capture = NULL;

	request.trial = true;

	int code = capture_open(&capture, &request, err) ?: capture_start(capture, scope, err);

	capture_close(capture);
	return code;
}

static void check_basics(struct sheet *sheet, struct findings *found, bool verbose)
{
	struct capture_scope scope = { .samples = false };
	bool btf = host_has_btf();
	struct error err;

	add(sheet, "btf", ok_if(btf), "the kernel's types, which all tracing needs",
	    "boot a kernel built with CONFIG_DEBUG_INFO_BTF");
	found->privileged = !privileges_check(&err);
	add(sheet, "privileges", ok_if(found->privileged),
	    "CAP_BPF and CAP_PERFMON, for all tracing",
	    "run it with sudo, or setcap cap_bpf,cap_perfmon,cap_syslog=p on the program");

	if (!found->privileged || !btf) {
		add(sheet, "tracepoints", UNKNOWN, "counts and waits; not tried", AFTER_THE_ABOVE);
	} else {
		struct trace_request request = { .engine = CHOOSE_SAMPLE, .verbose = verbose };

		found->traces = !try_tracing(request, &scope, &err);
		add(sheet, "tracepoints", ok_if(found->traces), counting_ways[scope.counting],
		    err.text);
	}

	struct kernel_symbols *symbols = kernel_symbols_load();

	found->symbols = symbols;
	kernel_symbols_free(symbols);
	add(sheet, "symbols", ok_if(found->symbols),
	    "kernel function names, which the columns need", privileges_cure_for_symbols());

	found->samples = scope.samples;

	bool tried = (found->traces && found->symbols) || privileges_forbid_perf_events();

	add(sheet, "samples", tried ? ok_if(scope.samples) : UNKNOWN,
	    "cpu-clock events, for the sample engine",
	    tried ? privileges_cure_for_perf_events() : AFTER_THE_ABOVE);
}

static void check_probes(struct sheet *sheet, struct findings *found, enum probe_type type,
			 bool verbose)
{
	static const char *const cures[PROBE_TYPE_COUNT] = {
		[PROBE_FENTRY] =
			"a kernel with CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS whose policy "
			"allows it, and kernel.ftrace_enabled=1",
		[PROBE_KPROBE] = "a kernel with CONFIG_KPROBE_EVENTS, and kernel.ftrace_enabled=1",
	};
	struct trace_request request = { .engine = CHOOSE_PROBE,
					 .probe_type = type,
					 .verbose = verbose };
	const char *name = probe_type_names[type];
	enum verdict *verdict = &found->probes[type];
	const char *cure = cures[type];
	struct capture_scope scope;
	struct error err;

	if (type == PROBE_KPROBE && !host_has_kprobes()) {
		add(sheet, name, *verdict = MISSING, "this kernel was built without kprobes", cure);
	} else if (!found->traces || !found->symbols) {
		add(sheet, name, *verdict = UNKNOWN, "function probes; not tried", AFTER_THE_ABOVE);
	} else if (try_tracing(request, &scope, &err)) {
		if (type == PROBE_KPROBE && privileges_forbid_perf_events())
			cure = privileges_cure_for_perf_events();
		add(sheet, name, *verdict = MISSING, err.text, cure);
	} else {
		add(sheet, name, *verdict = OK, "function probes, for the probe engine", NULL);
	}
}

static void check_extras(struct sheet *sheet)
{
	const char *clock = sheet->machine.clocksource;
	bool fast = host_clock_is_fast(clock);
	struct error err;
	AUTO_CLOSE int module = module_open(&err);

	add(sheet, "counters", ok_if(host_has_counters()),
	    "cycles and instructions, which tracing does not need",
	    "in a virtual machine, have the host expose its PMU");
	add(sheet, "module", ok_if(module >= 0),
	    "the reference for verify; tracing does not need it",
	    "sudo modprobe syscall_split, or make kmod && sudo insmod build/kmod/syscall_split.ko; then run this as root");

	AUTO_FREE char *clock_detail =
		xasprintf(fast ? "%s" : "%s is slow to read, which blurs timed calls", clock);
	AUTO_FREE char *clock_cure =
		xasprintf("boot with clocksource=%s, if that is stable", processor.best_clock);

	add(sheet, "clock", ok_if(fast), clock_detail, clock_cure);
}

static void check_mitigations(struct sheet *sheet)
{
	AUTO_FREE char *names = NULL;
	FILE *out = xmemstream(&names, NULL);
	size_t active = 0;

	vec_each(mitigation, &sheet->machine.mitigations) {
		if (strstr(mitigation->status, "Mitigation"))
			fprintf(out, "%s%s", active++ ? ", " : "", mitigation->name);
		else
			sheet_note(sheet, "%s: %s", mitigation->name, mitigation->status);
	}
	fclose(out);

	AUTO_FREE char *count = xasprintf("%zu in force, which add to entry", active);

	add(sheet, "mitigations", OK, count, NULL);
	if (active)
		sheet_note(sheet, "The mitigations are for %s.", names);
}

static void conclude(struct sheet *sheet, const struct findings *found)
{
	enum probe_type type = found->probes[PROBE_FENTRY] == OK ? PROBE_FENTRY : PROBE_KPROBE;
	bool probes = found->probes[type] == OK;

	sheet_add_fact(sheet, "engine",
		       found->traces ? engine_names[probes ? ENGINE_PROBE : ENGINE_SAMPLE] : NULL);
	sheet_add_fact(sheet, "probe_type", probes ? probe_type_names[type] : NULL);
	if (probes)
		sheet_summarise(sheet, "auto would pick the probe engine, with %s.",
				probe_type_names[type]);
	else if (found->traces)
		sheet_summarise(sheet, "auto would pick the sample engine%s.",
				found->samples ? "" : ", and give counts, totals and waits only");
	else if (found->privileged)
		sheet_summarise(sheet, "This machine cannot trace as it is.");
	else
		sheet_summarise(sheet,
				"With privileges, auto would try fentry, %sthen the sample engine.",
				host_has_kprobes() ? "then kprobes, " : "");
}

void doctor(struct sheet *sheet, bool verbose)
{
	struct findings found = { 0 };

	*sheet = (struct sheet){ .kind = "doctor" };
	host_describe(&sheet->machine);
	sheet->title = xasprintf("Linux %s on %s", sheet->machine.kernel, sheet->machine.cpu);
	sheet_add_field(sheet, "check", "check", FIELD_TEXT);
	sheet_add_field(sheet, "status", "status", FIELD_TEXT);
	sheet_add_field(sheet, "detail", "detail", FIELD_PROSE);
	sheet_add_field(sheet, "cure", NULL, FIELD_TEXT);

	check_basics(sheet, &found, verbose);
	check_probes(sheet, &found, PROBE_FENTRY, verbose);
	check_probes(sheet, &found, PROBE_KPROBE, verbose);
	check_extras(sheet);
	check_mitigations(sheet);
	conclude(sheet, &found);
}
