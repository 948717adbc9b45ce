/* Adding up the threads' time and the page faults of successive intervals or runs. */
#pragma once

#include "model/result.h"

/* Adds up rows of one key, orders all lists, and keeps the files of the `most` largest rows. */
void faults_rank(struct faults *faults, size_t most);

/* A row for each kind, major and minor apart. The caller frees them. */
struct faults faults_by_kind(const struct faults *faults);

/* They add copies. Where only one side has the figures, they would mislead, and are dropped. */
void thread_time_merge(struct thread_time *whole, const struct thread_time *part);
void faults_merge(struct faults *whole, const struct faults *part);

/*
 * Before merging into counters, whose series must never shrink. Faults lose their files, rivals
 * their pids, and those for which `whole` has no room their names.
 */
void prepare_for_counters(const struct result *whole, struct result *part);
