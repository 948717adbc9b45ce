/* A saved result: loaded, added up, advised on, compared, written in each format, loaded again. */
#include "support.h"

#include "analysis/advice/advice.h"
#include "analysis/diff.h"
#include "report/format.h"
#include "tests/unit/parse.h"
#include "store/save.h"

static char *written(const struct format *format, const struct result *result,
		     const struct sheet *sheet, struct report_style style)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	if (sheet)
		format->write_sheet(out, sheet, &style);
	else
		format->write(out, result, &style);
	fclose(out);
	require(format->is_binary || is_clean_text(text, size));
	return text;
}

/* Returns the saved text, which the caller frees. */
static char *save_and_load(const struct result *result, struct result *loaded)
{
	char *text = written(format_by_name("json"), result, NULL, (struct report_style){ 0 });
	struct error err;

	if (store_parse(text, strlen(text), "what was saved", loaded, &err))
		property_failed(err.text, __FILE__, __LINE__);
	require(loaded->duration_ns == result->duration_ns && loaded->rows.len == result->rows.len);
	for (size_t i = 0; i < result->rows.len; i++)
		require(loaded->rows.at[i].calls == result->rows.at[i].calls &&
			!strcmp(loaded->rows.at[i].syscall, result->rows.at[i].syscall));
	return text;
}

/* The first saving rounds. After that nothing may change. */
static void check_saving(const struct result *result)
{
	CLEANUP(result_free) struct result first = { 0 };
	CLEANUP(result_free) struct result second = { 0 };

	free(save_and_load(result, &first));

	AUTO_FREE char *once = save_and_load(&first, &second);
	AUTO_FREE char *twice =
		written(format_by_name("json"), &second, NULL, (struct report_style){ 0 });

	require(!strcmp(once, twice));
}

static void check_formats(const struct result *result, struct report_style style)
{
	for (const struct format *format = formats; format->name; format++)
		if (result->has_stacks || !format->needs_stacks)
			free(written(format, result, NULL, style));
}

/* Returns whether the gate failed. */
static bool check_diff(struct result *before, struct result *after, enum diff_unit per,
		       bool repeated)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	vec_sort(&before->rows, row_compare_keys);
	vec_sort(&after->rows, row_compare_keys);

	struct result results[] = { *before, *before, *after, *after };
	struct sides sides =
		repeated ? (struct sides){ results, 4, 2 } : (struct sides){ results + 1, 2, 1 };
	double units[] = { 1000, 1000 };
	struct diff_request request = {
		.gated = true, .per = per, .call = "read", .units = { units, ARRAY_SIZE(units) }
	};
	bool failed = diff_results(&sides, &request, &sheet).fails;

	for (const struct format *format = formats; format->name; format++)
		if (format->write_sheet)
			free(written(format, NULL, &sheet, (struct report_style){ 0 }));
	return failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(result_free) struct result whole = { 0 };
	CLEANUP(result_free) struct result first = { 0 };
	const char *text = (const char *)data;
	const char *line_end = memchr(text, '\n', size);
	struct error err = { "" };
	int code = store_parse(text, size, "input", &whole, &err);

	if (code)
		require(!strncmp(err.text, "input ", strlen("input ")) && !strchr(err.text, '\n'));
	if (code < 0)
		return 0;
	/* The length picks the options, so that every input is also a file for `report`. */
	result_sort(&whole, size % (SORT_ERRORS + 1));
	check_formats(&whole, (struct report_style){ .top = size % 5,
						     .interval = size % 7 == 0,
						     .brief = size % 2 });
	check_saving(&whole);
	if (line_end && !store_parse(text, (size_t)(line_end - text), "line", &first, &err))
		check_diff(&first, &whole, size % DIFF_UNIT_COUNT, size % 2);
	else
		require(!check_diff(&whole, &whole, size % DIFF_UNIT_COUNT, size % 2));
	advise(&whole);
	return 0;
}

/* Weak, since a replay has no libFuzzer. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

// clang-format off
static const char *const edge_numbers[] = {
	"0", "1", "-0.0", "0.001", "0.004", "0.5", "1e-320", "1000", "2147483648", "4294967296",
	"4e18", "9223372036854775807", "1.8e19", "18446744073709551615", "9e20", "1e300", "null",
};
// clang-format on

/* Changing bytes nearly always breaks the JSON, so most changes swap one number for another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	if (!size || rand_r(&seed) % 3 == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	AUTO_FREE char *text = input_text(data, size);
	const char *number = edge_numbers[rand_r(&seed) % ARRAY_SIZE(edge_numbers)];
	size_t from = rand_r(&seed) % size;

	do {
		from += strcspn(text + from, ":,[");
		from += strspn(text + from, ":,[ ");
	} while (text[from] && !strchr("0123456789n", text[from]));

	size_t to = from + strcspn(text + from, ",]}");
	size_t new_size = size - (to - from) + strlen(number);

	if (new_size > max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	memcpy(mempcpy(data + from, number, strlen(number)), text + to, size - to);
	return new_size;
}
