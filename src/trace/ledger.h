/* The ledger of samples: it names each one's frames, has it placed, and counts it for its row. */
#pragma once

#include "analysis/place.h"
#include "model/calls.h"
#include "model/tally.h"
#include "system/loader/loader.h"
#include "system/symbols/kernel.h"

struct ledger;

/* `symbols` may be NULL, if no sample will come. Both must outlive the ledger. */
struct ledger *ledger_new(struct loader *loader, const struct kernel_symbols *symbols);
void ledger_free(struct ledger *ledger);

struct ledger_mode {
	bool probed;	  /* function probes are attached */
	bool uncorrected; /* count the tracer's samples as `entry` */
};

void ledger_set_mode(struct ledger *ledger, struct ledger_mode mode);

/* Places a sample without counting it. */
struct place ledger_place(struct ledger *ledger, const struct sample *sample);

/* Prints the kernel frames without ours, outermost first, for a flame graph. */
void ledger_print_frames(struct ledger *ledger, const struct sample *sample, FILE *out);

/* Counts the samples that have come. */
void ledger_update(struct ledger *ledger);

/* The counts since the last ledger_clear(). The row's hold until the next call of any function. */
const struct row_samples *ledger_row(struct ledger *ledger, uint32_t row);
struct target_samples ledger_target(const struct ledger *ledger);
const struct target_samples *ledger_windows(const struct ledger *ledger); /* of --light */
void ledger_clear(struct ledger *ledger);

/* Whether this kernel has a symbol for the family's `vfs` function, which it may have inlined. */
bool ledger_can_split(const struct ledger *ledger, const struct call_facts *family);
