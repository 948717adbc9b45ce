/* What `verify` has measured, and how it is judged and shown. Nothing here touches the machine. */
#pragma once

#include "analysis/agree.h"
#include "base/error.h"
#include "model/sheet.h"
#include "system/timing/readable.h"

/* An engine, with one type of probe. */
enum contender {
	CONTENDER_SAMPLE,
	CONTENDER_FENTRY,
	CONTENDER_KPROBE,
	CONTENDER_COUNT,
};

/* Reads of one size from one kind of file. */
struct read_case {
	enum readable_kind kind;
	size_t size;
	VEC(struct rungs) rounds;
	struct figure traced[CONTENDER_COUNT][SPAN_COUNT]; /* in the last of the attempts */
	unsigned int attempts[CONTENDER_COUNT];
};

struct findings {
	enum reference reference;
	VEC(struct read_case) cases;
	bool runs[CONTENDER_COUNT];
	struct error unavailable[CONTENDER_COUNT]; /* why not, or empty if it was not asked for */
};

/* The number of the case's spans in which a contender that runs is a mismatch. */
int findings_mismatches(const struct findings *findings, const struct read_case *read_case,
			enum contender contender);

/* Adds the title, facts, fields, rows and summary. Returns the number of mismatches. */
int findings_show(const struct findings *findings, struct sheet *sheet);

void findings_free(struct findings *findings);
