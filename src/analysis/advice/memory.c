/* Mappings and pages that are thrown away and made again. The page faults that follow count too. */
#include "analysis/advice/rules.h"

/* Faulting a page in costs a few times what freeing it does. Faults past this are of other memory.
 */
#define MOST_FAULTING_FOR_FREEING 10

static const char *const *const unmaps = NAMES("munmap");

/* The minor faults of a kind. */
static struct pattern_sum faults_of(const struct ledger *ledger, enum fault_kind kind)
{
	struct pattern_sum sum = { 0 };

	vec_each(row, &ledger->result->faults.rows) {
		if (row->kind != kind || row->major)
			continue;
		sum.calls += (double)row->count;
		sum.cpu_ns += or_zero(row->cpu_ns);
	}
	return sum;
}

/* Claims the faults that follow from what has been claimed of these calls, as far as any are left.
 */
static void claim_refaults(struct ledger *ledger, const char *const *freeing, double faults_ns)
{
	double freeing_ns = 0;

	vec_each(one, &ledger->claims)
		if (one->row && row_is(one->row, freeing))
			freeing_ns +=
				one->ns * or_zero(one->row->sum_ns[COL_OP]) / row_cpu_ns(one->row);
	claim(ledger, NULL, fmin(faults_ns, MOST_FAULTING_FOR_FREEING * freeing_ns));
}

void judge_remapping(struct ledger *ledger)
{
	double remapped =
		fmin(sum_pattern(ledger, PATTERN_REMAPPED).calls, count_calls(ledger, unmaps));
	double share = fmin(1, remapped / count_calls(ledger, NAMES("mmap")));

	if (remapped < MIN_CALLS)
		return;
	claim_calls(ledger, NAMES("mmap"), remapped);
	claim_calls(ledger, unmaps, remapped);
	claim_refaults(ledger, unmaps, share * or_zero(ledger->result->cpu_ns[CPU_FAULTS]));
	say(ledger, "calls", "%.0f", remapped);
	propose(ledger);
}

/* Memory that is not touched again was rightly given back. Half of the calls of brk() grow the
 * heap. */
void judge_giving_back(struct ledger *ledger)
{
	struct pattern_sum faults = faults_of(ledger, FAULT_ANONYMOUS);
	double calls = kind_is_found(ledger) ? 0 : claim_by_signs(ledger);

	if (!calls || faults.calls < calls / 4)
		return;
	claim_refaults(ledger, ledger->cause->calls, faults.cpu_ns);
	say(ledger, "faults", "%.0f", faults.calls);
	propose(ledger);
}

void judge_file_remapping(struct ledger *ledger)
{
	double calls = claim_by_signs(ledger);
	double share = fmin(1, calls / fmax(1, count_calls(ledger, unmaps)));

	if (!calls || count_calls(ledger, unmaps) < calls / 2)
		return;
	claim_calls(ledger, unmaps, calls);
	claim_refaults(ledger, unmaps, share * faults_of(ledger, FAULT_FILE).cpu_ns);
	propose(ledger);
}

/*
 * A parent is large if copying its page tables takes longer than all else in starting the program,
 * which is so whatever the machine's speed. The fork also write-protects the parent's pages.
 */
void judge_big_forks(struct ledger *ledger)
{
	const char *const *forks = NAMES("clone", "clone3", "fork");
	const char *const *execs = NAMES("execve", "execveat");
	const sign_list *signs = &ledger->result->signs;
	double copying_ns = signs_sum(signs, ledger->cause->kind, forks).ns;
	double starting_ns = -signs_sum(signs, ledger->cause->kind, NULL).ns;
	double forked = 0, started = count_successes(ledger, execs);

	/* A call that copied nothing made threads. */
	for (const char *const *call = forks; *call; call++)
		if (signs_sum(signs, ledger->cause->kind, NAMES(*call)).ns > 0)
			forked += count_successes(ledger, NAMES(*call));

	vec_each(row, &ledger->result->rows)
		starting_ns += row_is(row, ledger->cause->calls) ? row_cpu_ns(row) : 0;
	if (!forked || started < forked / 2 || copying_ns <= 2 * starting_ns)
		return;
	say(ledger, "forks", "%.0f", forked);
	say_time(ledger, "copying", copying_ns / forked);
	if (!claim_by_signs(ledger))
		return;
	claim(ledger, NULL, faults_of(ledger, FAULT_COPY_ON_WRITE).cpu_ns);
	propose(ledger);
}
