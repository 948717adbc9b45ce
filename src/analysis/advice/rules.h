/* The judges of the causes in causes.c. Each adds its findings to the ledger's result. */
#pragma once

#include "analysis/advice/ledger.h"

/* waste.c: for a cause that has no judge of its own, and no reason. */
void judge_waste(struct ledger *ledger);

/* Its first half, which claims the time and gives the words. Returns the calls, or 0 if too few. */
double claim_by_signs(struct ledger *ledger);

/* guards.c */
void judge_firewall(struct ledger *ledger);
void judge_guard(struct ledger *ledger);

/* failures.c */
void judge_empty_reads(struct ledger *ledger);
void judge_failures(struct ledger *ledger);
void judge_failures_despite_polling(struct ledger *ledger);
void judge_examining(struct ledger *ledger);
void judge_search_path(struct ledger *ledger);

/* reuse.c */
void judge_connections(struct ledger *ledger);
void judge_reopening(struct ledger *ledger);

/* memory.c */
void judge_remapping(struct ledger *ledger);
void judge_giving_back(struct ledger *ledger);
void judge_file_remapping(struct ledger *ledger);
void judge_big_forks(struct ledger *ledger);

/* waking.c */
void judge_short_sleeps(struct ledger *ledger);
void judge_scanning(struct ledger *ledger);
void judge_herd(struct ledger *ledger);
void judge_hand_offs(struct ledger *ledger);

/* transfers.c */
void judge_sendfile(struct ledger *ledger);
void judge_logs(struct ledger *ledger);

/* rings.c */
void judge_ring_batches(struct ledger *ledger);
void judge_ring_workers(struct ledger *ledger);
void judge_ring_spinning(struct ledger *ledger);

/* overhead.c */
void judge_vdso(struct ledger *ledger);
void judge_small_io(struct ledger *ledger);
void judge_cheap_calls(struct ledger *ledger);

/* stalls.c: the first is for a cause that has a reason, and no judge of its own. */
void judge_stall(struct ledger *ledger);
void judge_major_faults(struct ledger *ledger);
void judge_swap(struct ledger *ledger);
void judge_mapped_writes(struct ledger *ledger);
void judge_syncs(struct ledger *ledger);
void judge_backoff(struct ledger *ledger);
void judge_mutex(struct ledger *ledger);
void judge_overflows(struct ledger *ledger);
void judge_quota(struct ledger *ledger);
void judge_syns(struct ledger *ledger);

/* rivals.c */
void judge_run_queue(struct ledger *ledger);
void judge_neighbours(struct ledger *ledger);
void judge_hypervisor(struct ledger *ledger);
