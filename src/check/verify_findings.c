#include "check/verify_findings.h"

static const char *const contender_names[CONTENDER_COUNT] = {
	[CONTENDER_SAMPLE] = "sample",
	[CONTENDER_FENTRY] = "fentry",
	[CONTENDER_KPROBE] = "kprobe",
};

static const char *const reference_names[] = {
	[REFERENCE_MODULE] = "module",
	[REFERENCE_LADDER] = "ladder",
};

static const enum tone tones[VERDICT_COUNT] = {
	[VERDICT_INCONCLUSIVE] = TONE_FAINT,
	[VERDICT_MISMATCH] = TONE_ALARM,
};

struct score {
	int verdicts[CONTENDER_COUNT][VERDICT_COUNT];
};

static struct figure reference_figure(const struct findings *findings,
				      const struct read_case *read_case, enum span span)
{
	return agree_reference(findings->reference, span, read_case->rounds.at,
			       read_case->rounds.len);
}

int findings_mismatches(const struct findings *findings, const struct read_case *read_case,
			enum contender contender)
{
	int count = 0;

	for (enum span span = 0; span < SPAN_COUNT; span++)
		if (agree_compares(findings->reference, span))
			count += agree_verdict(reference_figure(findings, read_case, span),
					       read_case->traced[contender][span]) ==
				 VERDICT_MISMATCH;
	return count;
}

static void add_member(struct sheet *sheet, const char *object, const char *member,
		       const char *heading, enum field_type type)
{
	AUTO_FREE char *key = xasprintf("%s.%s", object, member);

	sheet_add_field(sheet, key, heading, type);
}

/* In the order in which add_row() fills them. */
static void add_fields(const struct findings *findings, struct sheet *sheet)
{
	sheet_add_field(sheet, "file", "file", FIELD_GROUP);
	sheet_add_field(sheet, NULL, "size", FIELD_GROUP);
	sheet_add_field(sheet, "size", NULL, FIELD_COUNT);
	sheet_add_field(sheet, "column", "column", FIELD_TEXT);
	add_member(sheet, "reference", "ns", reference_names[findings->reference], FIELD_NS);
	add_member(sheet, "reference", "ci95_ns", NULL, FIELD_NS);
	for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++) {
		const char *name = contender_names[contender];

		if (!findings->runs[contender])
			continue;
		add_member(sheet, name, "ns", name, FIELD_NS);
		add_member(sheet, name, "ci95_ns", NULL, FIELD_NS);
		add_member(sheet, name, "difference_ns", "diff", FIELD_CHANGE_NS);
		add_member(sheet, name, "verdict", NULL, FIELD_TEXT);
		add_member(sheet, name, "attempts", NULL, FIELD_COUNT);
	}
	sheet_add_field(sheet, "verdict", "verdict", FIELD_TEXT);
}

static void add_row(const struct findings *findings, const struct read_case *read_case,
		    enum span span, struct sheet_row *row, struct score *score)
{
	struct figure reference = reference_figure(findings, read_case, span);
	AUTO_FREE char *size = xasprintf("%zu", read_case->size);
	enum verdict worst = VERDICT_OK;

	sheet_add_text(row, readable_name(read_case->kind), TONE_PLAIN);
	sheet_add_text(row, size, TONE_PLAIN);
	sheet_add_number(row, (double)read_case->size, TONE_PLAIN);
	sheet_add_text(row, span_names[span], TONE_PLAIN);
	sheet_add_number(row, reference.ns, TONE_PLAIN);
	sheet_add_number(row, reference.ci95_ns, TONE_PLAIN);
	for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++) {
		if (!findings->runs[contender])
			continue;

		struct figure traced = read_case->traced[contender][span];
		enum verdict verdict = agree_verdict(reference, traced);

		sheet_add_number(row, traced.ns, TONE_PLAIN);
		sheet_add_number(row, traced.ci95_ns, TONE_PLAIN);
		sheet_add_number(row, traced.ns - reference.ns, tones[verdict]);
		sheet_add_text(row, verdict_names[verdict], TONE_PLAIN);
		sheet_add_number(row, read_case->attempts[contender], TONE_PLAIN);
		score->verdicts[contender][verdict]++;
		worst = verdict > worst ? verdict : worst;
	}
	sheet_add_text(row, verdict_names[worst], tones[worst]);
}

static void summarise(const struct findings *findings, enum contender contender,
		      const int verdicts[VERDICT_COUNT], struct sheet *sheet)
{
	const char *name = contender_names[contender];
	const char *reason = findings->unavailable[contender].text;
	AUTO_FREE char *key = xasprintf("unavailable.%s", name);

	if (findings->runs[contender] || *reason)
		sheet_add_fact(sheet, key, *reason ? reason : NULL);
	if (findings->runs[contender])
		sheet_summarise(sheet, "%s: %d ok, %d inconclusive, %d mismatch%s.", name,
				verdicts[VERDICT_OK], verdicts[VERDICT_INCONCLUSIVE],
				verdicts[VERDICT_MISMATCH],
				verdicts[VERDICT_MISMATCH] == 1 ? "" : "es");
	else if (*reason)
		sheet_summarise(sheet, "%s is unavailable: %s.", name, reason);
}

int findings_show(const struct findings *findings, struct sheet *sheet)
{
	bool by_module = findings->reference == REFERENCE_MODULE;
	struct score score = { 0 };
	int mismatches = 0;

	sheet->kind = "verify";
	sheet->title = xasprintf("Nanoseconds per read(), by the %s and by each engine",
				 by_module ? "kernel module" : "user-space ladder");
	sheet_add_fact(sheet, "reference", reference_names[findings->reference]);
	add_fields(findings, sheet);
	vec_each(read_case, &findings->cases)
		for (enum span span = 0; span < SPAN_COUNT; span++)
			if (agree_compares(findings->reference, span))
				add_row(findings, read_case, span, sheet_add_row(sheet), &score);
	for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++) {
		summarise(findings, contender, score.verdicts[contender], sheet);
		mismatches += score.verdicts[contender][VERDICT_MISMATCH];
	}
	return mismatches;
}

void findings_free(struct findings *findings)
{
	vec_each(read_case, &findings->cases)
		vec_free(&read_case->rounds);
	vec_free(&findings->cases);
}
