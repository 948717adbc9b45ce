/* The columns of read(), by kind of file and by size. */
#include <math.h>
#include <sys/param.h>

#include "bench/bench.h"
#include "system/host/facts.h"
#include "system/module/module.h"
#include "system/timing/ladder.h"

#define READS 1001
#define LEAST_SLOPE_BYTES 4096 /* over fewer bytes, the cost of one is lost in noise */

static const size_t sizes[] = { 0, 1, 64, 4096, 16384 };

static const char *const rung_keys[RUNG_COUNT] = {
	"rungs_ns.unknown_call", "rungs_ns.bad_descriptor", "rungs_ns.dev_null",
	"rungs_ns.user",	 "rungs_ns.dispatcher",	    "rungs_ns.stub",
	"rungs_ns.vfs_read",	 "rungs_ns.method",	    "rungs_ns.cached_method",
};

struct reading {
	size_t size;
	size_t bytes;
	struct rungs rungs;
	double columns_ns[LAYER_COUNT];
};

/* The ladder cannot see where dispatch ends: a bad descriptor covers only its first part. */
static void find_columns(struct reading *reading)
{
	const struct rung_time *at = reading->rungs.at;
	double user = at[RUNG_USER].median_ns;
	double below_entry = isnan(at[RUNG_DISPATCHER].median_ns) ? at[RUNG_STUB].median_ns
								  : at[RUNG_DISPATCHER].median_ns;
	double module[] = { 0, user - below_entry, user - at[RUNG_VFS].median_ns,
			    user - at[RUNG_METHOD].median_ns, user };
	double ladder[] = { 0, at[RUNG_UNKNOWN_CALL].median_ns, at[RUNG_BAD_DESCRIPTOR].median_ns,
			    at[RUNG_DEV_NULL].median_ns, user };
	const double *edges = isnan(at[RUNG_METHOD].median_ns) ? ladder : module;

	for (int column = 0; column < LAYER_COUNT; column++) {
		double ns = edges[column + 1] - edges[column];

		reading->columns_ns[column] = ns < 0 ? 0 : ns;
	}
}

static int time_reading(const struct bench *bench, enum readable_kind kind, struct reading *reading,
			struct error *err)
{
	CLEANUP(readable_close) struct readable readable;
	const char *path = bench->request->file;
	unsigned int reads =
		bench->request->runs ? MIN(bench->request->runs, KMOD_MAX_COUNT) : READS;
	int code = path ? readable_open_path(&readable, path, reading->size, err)
			: readable_open(&readable, kind, reading->size, err);

	reading->bytes = readable.bytes;
	reading->rungs = rungs_untimed();
	code = code ?: ladder_time(&readable, reads, &reading->rungs, err);
	/* The module reads right after its refill, so it would time a wait for the pty's worker. */
	if (!code && bench->module >= 0 && !(kind == READABLE_PTY && reading->size))
		code = module_time_read(bench->module, &readable, reads, &reading->rungs, err);
	find_columns(reading);
	return code;
}

static double overhead_of(const struct reading *reading)
{
	return reading->rungs.at[RUNG_USER].median_ns - reading->columns_ns[COL_OP];
}

static void add_reading(const struct bench *bench, const char *kind, const struct reading *reading,
			double byte_ns)
{
	const struct rung_time *user = &reading->rungs.at[RUNG_USER];
	AUTO_FREE char *name = xasprintf("%s %zu", kind, reading->size);
	struct sheet_row *row =
		add_cost(bench, name, (struct cost){ user->median_ns, user->best_ns, NULL });

	sheet_add_text(row, kind, TONE_PLAIN);
	sheet_add_number(row, (double)reading->size, TONE_PLAIN);
	sheet_add_number(row, (double)reading->bytes, TONE_PLAIN);
	for (int column = 0; column < LAYER_COUNT; column++)
		sheet_add_number(row, reading->columns_ns[column], TONE_PLAIN);
	sheet_add_number(row, 1024 * byte_ns, TONE_PLAIN);
	sheet_add_number(row, overhead_of(reading) / byte_ns, TONE_PLAIN);
	for (int rung = 0; rung < RUNG_COUNT; rung++)
		sheet_add_number(row, reading->rungs.at[rung].median_ns, TONE_PLAIN);
}

/* Lists the module's rungs, except those whose function it could not find in this kernel. */
static void list_rungs(const struct bench *bench, const char *kind, const struct rungs *rungs)
{
	static const char *const names[RUNG_COUNT] = {
		[RUNG_DISPATCHER] = "the dispatcher",
		[RUNG_STUB] = "the stub",
		[RUNG_VFS] = "vfs_read",
		[RUNG_METHOD] = "the method",
		[RUNG_CACHED_METHOD] = "cached",
	};
	AUTO_FREE char *list = NULL;
	FILE *out = xmemstream(&list, NULL);

	for (int rung = RUNG_DISPATCHER, listed = 0; rung < RUNG_COUNT; rung++)
		if (!isnan(rungs->at[rung].median_ns))
			fprintf(out, listed++ ? ", %s %.0f" : "%s %.0f ns", names[rung],
				rungs->at[rung].median_ns);
	fclose(out);
	sheet_summarise(bench->sheet, "The rungs of `%s 1`: %s.", kind, list);
}

static void summarise(const struct bench *bench, const char *kind, const struct reading *one,
		      double byte_ns)
{
	const struct rung_time *at = one->rungs.at;
	AUTO_FREE char *even = isnan(byte_ns) ? xstrdup("")
					      : xasprintf(", as much as moving %.0f bytes",
							  overhead_of(one) / byte_ns);

	sheet_summarise(bench->sheet,
			"A 1-byte read of %s spends %.0f of its %.0f ns on overhead%s.",
			bench->request->file ?: "a tmpfs file", overhead_of(one),
			at[RUNG_USER].median_ns, even);
	if (bench->module >= 0)
		list_rungs(bench, kind, &one->rungs);
}

static int time_kind(const struct bench *bench, enum readable_kind kind, struct error *err)
{
	struct reading readings[ARRAY_SIZE(sizes)];
	const char *name = readable_name(kind);
	size_t count = 0;

	if (kind == READABLE_DISK && !host_is_on_disk(host_scratch_folder())) {
		add_cost(bench, name, skipped("no disk"));
		return 0;
	}
	for (;
	     count < ARRAY_SIZE(sizes) && (kind != READABLE_PTY || sizes[count] <= MOST_PTY_BYTES);
	     count++) {
		readings[count].size = sizes[count];

		int code = time_reading(bench, kind, &readings[count], err);

		if (code)
			return code;
	}

	/* An empty read takes a short cut, so the cost of a byte is measured from 1 byte up. */
	const struct reading *one = &readings[1], *most = &readings[count - 1];
	double added_ns = most->columns_ns[COL_OP] - one->columns_ns[COL_OP];
	double byte_ns = most->bytes >= LEAST_SLOPE_BYTES && added_ns > 0
				 ? added_ns / (double)(most->bytes - one->bytes)
				 : NAN;

	for (const struct reading *reading = readings; reading <= most; reading++)
		add_reading(bench, name, reading, reading == most ? byte_ns : NAN);
	if (kind == READABLE_TMPFS || kind == READABLE_PATH)
		summarise(bench, name, one, byte_ns);
	return 0;
}

int bench_read(const struct bench *bench, struct error *err)
{
	struct sheet *sheet = bench->sheet;
	int code = 0;

	begin_table(bench, "read: its columns, by kind of file and size", "file, size", true);
	sheet_add_fact(sheet, "reference", bench->module < 0 ? "ladder" : "module");
	sheet_add_field(sheet, "file", NULL, FIELD_TEXT);
	sheet_add_field(sheet, "size", NULL, FIELD_COUNT);
	sheet_add_field(sheet, "bytes", NULL, FIELD_COUNT);
	for (int column = 0; column < LAYER_COUNT; column++) {
		AUTO_FREE char *key = xasprintf("columns_ns.%s", column_names[column]);

		sheet_add_field(sheet, key, column_names[column], FIELD_NS);
	}
	sheet_add_field(sheet, "ns_per_kib", "ns/KiB", FIELD_NS);
	sheet_add_field(sheet, "break_even_bytes", "even", FIELD_COUNT);
	for (int rung = 0; rung < RUNG_COUNT; rung++)
		sheet_add_field(sheet, rung_keys[rung], NULL, FIELD_NS);
	if (bench->request->file)
		code = time_kind(bench, READABLE_PATH, err);
	for (enum readable_kind kind = 0; kind < READABLE_PATH && !bench->request->file && !code;
	     kind++)
		code = time_kind(bench, kind, err);
	sheet_note(sheet,
		   "`even` is the size in bytes whose transfer costs as much as the overhead.");
	if (!bench->request->file)
		sheet_note(
			sheet,
			"A pty's bytes come through a kernel worker, so its rows above size 0 use the ladder.");
	if (bench->module < 0)
		sheet_note(
			sheet,
			"Without the module the columns come from the ladder, which counts some of dispatch as vfs.");
	return code;
}
