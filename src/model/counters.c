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

/*
 * A hybrid processor has a line for each kind of core, as in cpu_core/cycles/, and perf scales each
 * up to the whole run. The run's count is their mean, weighted by how long each was counting.
 */
struct reading {
	double value;
	double counting_ns;
};

/* Gives NAN for what is no count, such as `<not counted>`. */
static double parse_number(char *text, double unit)
{
	char *comma = strchr(text, ',');
	char *end;

	if (comma)
		*comma = '.'; /* with -x, perf groups no thousands */

	double number = strtod(text, &end) * unit;

	return end != text && !*end && number >= 0 && number < 0x1p63 ? number : NAN;
}

static void add_reading(struct reading *whole, struct reading part)
{
	if (isnan(part.value))
		return;
	whole->counting_ns += part.counting_ns;
	if (isnan(whole->value))
		whole->value = part.value;
	else
		whole->value +=
			(part.value - whole->value) * (part.counting_ns / whole->counting_ns);
}

/* A line is the value, its unit, the event, the time for which it was counting, and more. */
static bool parse_line(char *line, struct reading readings[COUNTER_COUNT])
{
	char *value = strsep(&line, COUNTER_SEPARATOR);
	const char *unit = strsep(&line, COUNTER_SEPARATOR);
	char *event = strsep(&line, COUNTER_SEPARATOR);
	char *counting = strsep(&line, COUNTER_SEPARATOR);

	if (!event)
		return false;

	struct reading reading = { parse_number(value, strcmp(unit, "msec") ? 1 : 1e6),
				   counting ? fmax(1, parse_number(counting, 1)) : 1 };

	event = strchr(event, '/') ? strchr(event, '/') + 1 : event;
	event[strcspn(event, "/:")] = '\0';
	for (int counter = 0; counter < COUNTER_COUNT; counter++) {
		if (strcmp(event, counter_events[counter]) == 0) {
			add_reading(&readings[counter], reading);
			return true;
		}
	}
	return false;
}

bool counters_parse(char *text, double counters[COUNTER_COUNT])
{
	struct reading readings[COUNTER_COUNT];
	bool found = false;

	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		readings[counter] = (struct reading){ NAN, 0 };
	while (text)
		found |= parse_line(strsep(&text, "\n"), readings);
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		counters[counter] = readings[counter].value;
	return found;
}
