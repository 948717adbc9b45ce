#include "analysis/advice/ledger.h"

#include <string.h>

#include "model/numbers.h"

const char *const *const polling_calls =
	NAMES("epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select", "pselect6");

struct ledger ledger_open(struct result *result)
{
	return (struct ledger){
		result,
		fmax(result_untraced_cpu_ns(result), result->cpu_ns[CPU_SYSCALLS]),
		xcalloc(result->rows.len + 1, sizeof(struct account)),
	};
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->accounts);
	vec_free(&ledger->claims);
	words_free(&ledger->words);
}

struct account *account_of(const struct ledger *ledger, const struct row *row)
{
	return &ledger->accounts[row - ledger->result->rows.at];
}

void claim(struct ledger *ledger, const struct row *row, double ns)
{
	if (!(ns > 0))
		return;
	if (row) {
		struct account *account = account_of(ledger, row);
		double taken_ns = account->guards_ns + account->promised_ns + account->claimed_ns;

		ns = fmin(ns, fmax(0, row_cpu_ns(row) - taken_ns));
		account->claimed_ns += ns;
	}
	if (ns > 0)
		*vec_push(&ledger->claims) = (struct claim){ row, ns };
}

void claim_whole(struct ledger *ledger, const struct row *row, double ns)
{
	claim(ledger, row, ns * (1 - account_of(ledger, row)->guards_ns / row_cpu_ns(row)));
}

void claim_calls(struct ledger *ledger, const char *const *names, double calls)
{
	double share = fmin(1, calls / fmax(1, count_calls(ledger, names)));

	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			claim_whole(ledger, row, share * row_cpu_ns(row));
}

void claim_pattern(struct ledger *ledger, enum pattern pattern)
{
	vec_each(row, &ledger->result->rows)
		claim_whole(ledger, row, row->patterns[pattern].cpu_ns);
}

void say(struct ledger *ledger, const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*vec_push(&ledger->words) = (struct word){ key, xvasprintf(format, args) };
	va_end(args);
}

void say_text(struct ledger *ledger, const char *key, const char *text)
{
	if (text && *text)
		say(ledger, key, "%s", text);
}

void say_time(struct ledger *ledger, const char *key, double ns)
{
	if (isfinite(ns))
		say_text(ledger, key, number_duration(ns).text);
}

void say_share(struct ledger *ledger, const char *key, double share)
{
	say(ledger, key, "%.0f%%", 100 * fmin(1, share));
}

void say_file(struct ledger *ledger, const char *sign_kind, const char *const *calls)
{
	const struct sign *leader = signs_leader(&ledger->result->signs, sign_kind, calls, NULL);

	say_text(ledger, "file", leader ? leader->name : NULL);
}

struct advice *add_finding(struct ledger *ledger, const char *syscall)
{
	struct advice *advice = vec_push(&ledger->result->advice);

	advice->kind = xstrdup(ledger->cause->kind);
	advice->syscall = xstrdup_or_null(syscall);
	advice->text = cause_text(ledger->cause, &ledger->words, ledger->result);
	words_free(&ledger->words);
	return advice;
}

void withdraw(struct ledger *ledger)
{
	vec_each(one, &ledger->claims)
		if (one->row)
			account_of(ledger, one->row)->claimed_ns = 0;
	ledger->claims.len = 0;
	words_free(&ledger->words);
}

/* Returns whether it added the finding. That is filed under the call that gives the most. */
static bool add_if_worthwhile(struct ledger *ledger)
{
	const struct claim *largest = NULL;
	double saves_ns = 0;

	vec_each(one, &ledger->claims) {
		saves_ns += one->ns;
		if (one->row && (!largest || one->ns > largest->ns))
			largest = one;
	}
	if (!largest ||
	    !(saves_ns >= (ledger->cause->least_share ?: WORTHWHILE_SHARE) * ledger->cpu_ns))
		return false;
	add_finding(ledger, largest->row->syscall)->saves_ns = saves_ns;
	return true;
}

void propose(struct ledger *ledger)
{
	if (add_if_worthwhile(ledger)) {
		vec_each(one, &ledger->claims) {
			if (!one->row)
				continue;
			account_of(ledger, one->row)->promised_ns += one->ns;
			account_of(ledger, one->row)->spoken_for = true;
		}
	}
	withdraw(ledger);
}

void propose_for_guard(struct ledger *ledger)
{
	if (add_if_worthwhile(ledger))
		vec_each(one, &ledger->claims)
			account_of(ledger, one->row)->guards_ns += one->ns;
	withdraw(ledger);
}

bool kind_is_found(const struct ledger *ledger)
{
	vec_each(advice, &ledger->result->advice)
		if (!strcmp(advice->kind, ledger->cause->kind))
			return true;
	return false;
}

bool row_is(const struct row *row, const char *const *names)
{
	return !names || names_have(names, row->syscall);
}

double row_cpu_ns(const struct row *row)
{
	return or_zero(cpu_time_ns(row->sum_ns));
}

double row_part_ns(const struct row *row, enum part part)
{
	return or_zero(parts_find(&row->op_parts, part).sum_ns);
}

double row_errors(const struct row *row, const char *errno_name)
{
	vec_each(error, &row->errnos)
		if (!strcmp(error->name, errno_name))
			return fmin((double)error->count, (double)row->calls);
	return 0;
}

double failures_ns(const struct row *row, double count)
{
	const struct pattern_sum *failed = &row->patterns[PATTERN_FAILED];

	return failed->calls > 0 ? count * failed->cpu_ns / failed->calls : NAN;
}

double count_calls(const struct ledger *ledger, const char *const *names)
{
	double calls = 0;

	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			calls += (double)row->calls;
	return calls;
}

double count_successes(const struct ledger *ledger, const char *const *names)
{
	double calls = 0;

	/* A connect() that does not block succeeds later. */
	vec_each(row, &ledger->result->rows)
		if (row_is(row, names))
			calls += (double)row->calls - (double)row->errors -
				 (double)row->interrupted + row_errors(row, "EINPROGRESS");
	return fmax(0, calls);
}

struct pattern_sum sum_pattern(const struct ledger *ledger, enum pattern pattern)
{
	struct pattern_sum sum = { 0 };

	vec_each(row, &ledger->result->rows) {
		sum.calls += row->patterns[pattern].calls;
		sum.cpu_ns += row->patterns[pattern].cpu_ns;
		sum.bytes += row->patterns[pattern].bytes;
	}
	return sum;
}
