/* The rules. Each adds its findings to the ledger's result. docs/advice.md describes them. */
#pragma once

#include "analysis/advice/ledger.h"

/* guards.c */
void advise_on_guards(struct ledger *ledger);

/* failures.c */
void advise_on_empty_reads(struct ledger *ledger);
void advise_on_failures(struct ledger *ledger);
void advise_on_search_paths(struct ledger *ledger);

/* reuse.c */
void advise_on_connections(struct ledger *ledger);
void advise_on_reopening(struct ledger *ledger);
void advise_on_remapping(struct ledger *ledger);

/* transfers.c */
void advise_on_sendfile(struct ledger *ledger);
void advise_on_logs(struct ledger *ledger);

/* rings.c */
void advise_on_rings(struct ledger *ledger);

/* overhead.c */
void advise_on_overhead(struct ledger *ledger);

/* stalls.c */
void advise_on_stalls(struct ledger *ledger);
