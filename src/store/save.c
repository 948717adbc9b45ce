#include "store/save.h"

#include <json-c/json.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define SUM_DECIMALS 0
#define MEAN_DECIMALS 2
#define SHARE_DECIMALS 4

/* json-c spells null as NULL. Left to itself, it would print 0.1 as 0.10000000000000001. */
static json_object *figure(double value, int decimals)
{
	if (!isfinite(value))
		return NULL;

	AUTO_FREE char *digits = xasprintf("%.*f", decimals, value == 0 ? 0 : value);
	size_t length = strlen(digits);

	while (decimals && digits[length - 1] == '0' && digits[length - 2] != '.')
		digits[--length] = '\0';
	return json_object_new_double_s(value, digits);
}

static json_object *count(uint64_t value)
{
	return json_object_new_uint64(value);
}

static json_object *string(const char *text)
{
	if (!text)
		return NULL;

	AUTO_FREE char *safe = text_safe(text);

	return json_object_new_string(safe);
}

static void put(json_object *object, const char *key, json_object *value)
{
	AUTO_FREE char *safe = text_safe(key);

	json_object_object_add(object, safe, value);
}

static json_object *figures(const char *const *names, const double *values, int size, int decimals)
{
	json_object *object = json_object_new_object();

	for (int i = 0; i < size; i++)
		put(object, names[i], figure(values[i], decimals));
	return object;
}

static json_object *errnos_json(const struct row *row)
{
	json_object *object = json_object_new_object();

	vec_each(error, &row->errnos)
		put(object, error->name, count(error->count));
	return object;
}

static json_object *latency_json(const struct latency *latency)
{
	json_object *object = json_object_new_object();
	json_object *histogram = json_object_new_array();

	vec_each(bucket, &latency->histogram) {
		json_object *triple = json_object_new_array();

		json_object_array_add(triple, figure(bucket->from_ns, MEAN_DECIMALS));
		json_object_array_add(triple, figure(bucket->to_ns, MEAN_DECIMALS));
		json_object_array_add(triple, count(bucket->calls));
		json_object_array_add(histogram, triple);
	}
	put(object, "p50", figure(latency->p50_ns, MEAN_DECIMALS));
	put(object, "p99", figure(latency->p99_ns, MEAN_DECIMALS));
	put(object, "max", figure(latency->max_ns, MEAN_DECIMALS));
	put(object, "histogram", histogram);
	return object;
}

static json_object *op_top_json(const struct row *row)
{
	json_object *array = json_object_new_array();

	vec_each(top, &row->op_top) {
		json_object *object = json_object_new_object();

		put(object, "function", string(top->function));
		put(object, "share", figure(top->share, SHARE_DECIMALS));
		json_object_array_add(array, object);
	}
	return array;
}

static json_object *row_json(const struct row *row)
{
	json_object *object = json_object_new_object();

	put(object, "syscall", string(row->syscall));
	put(object, "abi", string(abi_names[row->abi]));
	put(object, "calls", count(row->calls));
	put(object, "bytes", row->has_bytes ? count(row->bytes) : NULL);
	put(object, "errors", count(row->errors));
	put(object, "errnos", errnos_json(row));
	put(object, "interrupted", count(row->interrupted));
	put(object, "mean_ns", figures(column_names, row->mean_ns, COL_COUNT, MEAN_DECIMALS));
	put(object, "ci95_ns", figures(column_names, row->ci95_ns, COL_COUNT, MEAN_DECIMALS));
	put(object, "sum_ns", figures(column_names, row->sum_ns, COL_COUNT, SUM_DECIMALS));
	put(object, "runq_ns", figure(row->runq_ns, SUM_DECIMALS));
	put(object, "latency_ns", latency_json(&row->latency));
	put(object, "op_top", op_top_json(row));
	return object;
}

static json_object *machine_json(const struct machine *machine)
{
	json_object *object = json_object_new_object();
	json_object *mitigations = json_object_new_object();

	vec_each(mitigation, &machine->mitigations)
		put(mitigations, mitigation->name, string(mitigation->status));
	put(object, "kernel", string(machine->kernel));
	put(object, "cpu", string(machine->cpu));
	put(object, "clocksource", string(machine->clocksource));
	put(object, "mitigations", mitigations);
	return object;
}

static json_object *result_json(const struct result *result)
{
	json_object *object = json_object_new_object();
	json_object *notes = json_object_new_array();
	json_object *rows = json_object_new_array();

	vec_each(note, &result->notes)
		json_object_array_add(notes, string(*note));
	vec_each(row, &result->rows)
		json_object_array_add(rows, row_json(row));

	put(object, "schema", count(STORE_SCHEMA));
	put(object, "kind", string("trace"));
	put(object, "engine", string(engine_names[result->engine]));
	put(object, "probe_type",
	    result->probe_type == PROBE_AUTO ? NULL : string(probe_type_names[result->probe_type]));
	put(object, "duration_ns", count(result->duration_ns));
	put(object, "estimated", json_object_new_boolean(result->estimated));
	put(object, "lost", count(result->lost));
	put(object, "tracer_ns_per_call", figure(result->tracer_ns_per_call, MEAN_DECIMALS));
	put(object, "notes", notes);
	put(object, "machine", machine_json(&result->machine));
	put(object, "cpu_ns",
	    figures(cpu_part_names, result->cpu_ns, CPU_PART_COUNT, SUM_DECIMALS));
	put(object, "rows", rows);
	put(object, "advice", json_object_new_array());
	return object;
}

void store_save(FILE *out, const struct result *result, enum store_layout layout)
{
	json_object *root = result_json(result);
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (layout == STORE_PRETTY)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	fprintf(out, "%s\n", json_object_to_json_string_ext(root, flags));
	json_object_put(root);
}
