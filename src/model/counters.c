#include "model/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const counter_events[COUNTER_COUNT] = {
	[COUNTER_ELAPSED] = "duration_time",
	[COUNTER_TASK_CLOCK] = "task-clock",
	[COUNTER_USER] = "user_time",
	[COUNTER_SYSTEM] = "system_time",
	[COUNTER_SWITCHES] = "context-switches",
	[COUNTER_FAULTS] = "page-faults",
	[COUNTER_CYCLES] = "cycles",
	[COUNTER_INSTRUCTIONS] = "instructions",
};

/* A line is the value, its unit, the event, and more. */
static bool parse_line(char *line, double counters[COUNTER_COUNT])
{
	char *value = strsep(&line, COUNTER_SEPARATOR);
	const char *unit = strsep(&line, COUNTER_SEPARATOR);
	char *event = strsep(&line, COUNTER_SEPARATOR);
	char *comma = strchr(value, ',');
	char *end;

	if (!event)
		return false;
	if (comma)
		*comma = '.'; /* with -x, perf groups no thousands */

	double number = strtod(value, &end) * (strcmp(unit, "msec") ? 1 : 1e6);

	/* Each kind of core has a line of its own, as in cpu_core/cycles/. */
	event = strchr(event, '/') ? strchr(event, '/') + 1 : event;
	event[strcspn(event, "/:")] = '\0';
	for (int counter = 0; counter < COUNTER_COUNT; counter++) {
		if (strcmp(event, counter_events[counter]) != 0)
			continue;
		if (end != value && !*end && number >= 0 &&
		    fmax(0, counters[counter]) + number < 0x1p64)
			counters[counter] = fmax(0, counters[counter]) + number;
		return true;
	}
	return false;
}

bool counters_parse(char *text, double counters[COUNTER_COUNT])
{
	bool found = false;

	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		counters[counter] = NAN;
	while (text)
		found |= parse_line(strsep(&text, "\n"), counters);
	return found;
}
