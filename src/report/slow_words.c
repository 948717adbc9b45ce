#include "report/slow_words.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "model/numbers.h"

#define COMPARED_CALLS 100
#include "report/wait_summary.h"

#define SECONDS_PER_DAY 86400
#define LARGEST_DECIMAL_RESULT UINT32_MAX /* above it a result is an address */

char *slow_heading(const struct slow_calls *slow)
{
	uint64_t count = slow->calls.len + slow->left_out;

	if (slow->limits.least_ns)
		return xasprintf("%" PRIu64 " call%s took %s or longer", count,
				 count == 1 ? "" : "s",
				 number_duration((double)slow->limits.least_ns).text);
	if (count <= 1)
		return xstrdup(count ? "The call with the most CPU time plus stall"
				     : "No call was busy or stalled for most of its time");
	return xasprintf("The %" PRIu64 " calls with the most CPU time plus stall", count);
}

char *slow_time_of_day(const struct result *result, const struct slow_call *call)
{
	uint64_t ms = ((uint64_t)result->started_unix_ns + (uint64_t)call->start_ns) / NS_PER_MS;
	unsigned int second = ms / 1000 % SECONDS_PER_DAY;

	if (!result->started_unix_ns)
		return xasprintf("%+.3fs", (double)call->start_ns / NS_PER_S);
	return xasprintf("%02u:%02u:%02u.%03u", second / 3600, second / 60 % 60, second % 60,
			 (unsigned int)(ms % 1000));
}

char *slow_duration(const struct slow_call *call)
{
	return xasprintf("%s%s", call->start_unseen || call->end == END_IN_PROGRESS ? ">" : "",
			 number_duration(call->total_ns).text);
}

char *slow_outcome(const struct slow_call *call)
{
	if (call->end != END_RETURNED)
		return xstrdup(call->end == END_EXITED ? "ended its thread" : "in progress");
	if (!strcmp(call->syscall, FAULT_CALL))
		return xstrdup("");
	if (*call->error)
		return xasprintf("= -%s", call->error);
	if (call->result > LARGEST_DECIMAL_RESULT)
		return xasprintf("= %#" PRIx64, (uint64_t)call->result);
	return xasprintf("= %" PRId64, call->result);
}

char *slow_cause(const struct slow_call *call)
{
	bool named = call->has_waker && call->waker.by != WOKEN_BY_OTHER;
	AUTO_FREE char *who = named ? waker_phrase(&call->waker) : NULL;

	if (!call->wait_ns)
		return xasprintf("on a CPU throughout%s%s", *call->function ? ", most in " : "",
				 call->function);
	return xasprintf("waited %s (%s%s%s)%s%s", number_duration(call->wait_ns).text,
			 reason_names[call->reason], who ? ", ended by " : "", who ?: "",
			 *call->function ? ", and ran most in " : "", call->function);
}

char *slow_stack(const struct slow_call *call, size_t most_frames)
{
	const char *frames = call->frames ?: "";
	size_t end = strlen(frames), number = text_count_lines(frames);
	bool skips = false;
	char *text;
	FILE *out = xmemstream(&text, NULL);

	for (size_t passed = 0; end; passed++, number--) {
		const char *before = memrchr(frames, *FRAME_END, end - 1);
		size_t start = before ? (size_t)(before + 1 - frames) : 0;
		bool is_shown = passed < most_frames || number == call->caller;

		if (is_shown)
			fprintf(out, "%s%.*s", passed ? " < " : "", (int)(end - 1 - start),
				frames + start);
		else if (!skips)
			fputs(" < ...", out);
		skips = !is_shown;
		end = start;
	}
	fclose(out);
	return text;
}

const char *slow_subject(const struct slow_call *call)
{
	return call->about.peer ?: call->about.path;
}

const char *slow_caveat(const struct result *result, size_t shown)
{
	for (size_t i = 0; i < shown && i < result->slow.calls.len && i < COMPARED_CALLS; i++) {
		const struct slow_call *call = &result->slow.calls.at[i];
		struct number alone = number_duration(call->total_ns);

		vec_each(row, &result->rows)
			if (row->calls == 1 && !strcmp(row->syscall, call->syscall) &&
			    strcmp(number_duration(row->sum_ns[COL_TOTAL]).text, alone.text))
				return "These are plain readings of the clock. A call's row also has interrupts and tracing's effect on caches taken out, and `entry` put in.";
	}
	return "";
}
