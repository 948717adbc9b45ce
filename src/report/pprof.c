/* Stacks in pprof's format: a protocol buffer, compressed by gzip. */
#include <search.h>
#include <string.h>
#include <zlib.h>

#include "model/callers.h"
#include "pprof.pb-c.h"
#include "report/answer.h"
#include "report/format.h"

#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define MAPPING_ID 1
#define MOST_LABELS 4

enum {
	VALUE_CPU,
	VALUE_WAIT,
	VALUE_STALL,
	VALUE_COUNT
};

/* A text, and the location that it names if it is a frame. */
struct known_text {
	char *text;
	int64_t index;
	uint64_t location_id;
};

struct profile {
	void *entries; /* for tsearch() */
	VEC(char *) texts;
	VEC(Pprof__Sample *) samples;
	VEC(Pprof__Location *) locations;
	VEC(Pprof__Function *) functions;
	VEC(void *) owned;
};

static void *own(struct profile *self, const void *data, size_t size)
{
	return *vec_push(&self->owned) = xmemdup(data, size);
}

#define OWN(self, value) own(self, &(value), sizeof(value))

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct known_text *)a)->text, ((const struct known_text *)b)->text);
}

static struct known_text *entry_of(struct profile *self, const char *text)
{
	struct known_text entry = { (char *)text, (int64_t)self->texts.len };
	struct known_text **found = tfind(&entry, &self->entries, compare_entries);

	if (found)
		return *found;
	entry.text = *vec_push(&self->texts) = own(self, text, strlen(text) + 1);
	return *(struct known_text **)tsearch(xmemdup(&entry, sizeof(entry)), &self->entries,
					      compare_entries);
}

static int64_t index_of(struct profile *self, const char *text)
{
	return entry_of(self, text)->index;
}

/* `name (file:LINE)` is taken apart, so that the lines of one function add up. */
static void describe_frame(struct profile *self, const char *frame, Pprof__Function *function,
			   Pprof__Line *line)
{
	AUTO_FREE char *name = xstrdup(frame);
	char *file = strstr(name, " ("), *colon = strrchr(name, ':'), *end = NULL;
	long number = file && colon > file ? strtol(colon + 1, &end, 10) : 0;

	if (number > 0 && !strcmp(end, ")")) {
		*file = *colon = '\0';
		function->file = index_of(self, file + 2);
		line->line = number;
	}
	function->name = index_of(self, name);
}

static uint64_t location_of(struct profile *self, const char *frame)
{
	struct known_text *entry = entry_of(self, frame);

	if (entry->location_id)
		return entry->location_id;

	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	entry->location_id = location.id = function.id = line.function_id = self->locations.len + 1;
	describe_frame(self, frame, &function, &line);

	Pprof__Line *lines[] = { OWN(self, line) };

	location.mapping_id = MAPPING_ID;
	location.n_lines = ARRAY_SIZE(lines);
	location.lines = OWN(self, lines);
	*vec_push(&self->locations) = OWN(self, location);
	*vec_push(&self->functions) = OWN(self, function);
	return entry->location_id;
}

static void add_labels(struct profile *self, const struct split_stack *split, enum part part,
		       Pprof__Sample *sample)
{
	const char *const pairs[MOST_LABELS][2] = {
		{ "syscall", split->call },
		{ "column", split->column },
		{ "part", part ? part_names[part] : NULL },
		{ "reason", split->reason < REASON_COUNT ? reason_names[split->reason] : NULL },
	};
	Pprof__Label *labels[MOST_LABELS] = { 0 };

	for (size_t i = 0; i < MOST_LABELS; i++) {
		Pprof__Label label = PPROF__LABEL__INIT;

		if (!pairs[i][1])
			continue;
		label.key = index_of(self, pairs[i][0]);
		label.text = index_of(self, pairs[i][1]);
		labels[sample->n_labels++] = OWN(self, label);
	}
	sample->labels = OWN(self, labels);
}

static void add_sample(struct profile *self, const struct flame_stack *stack)
{
	CLEANUP(split_stack_free) struct split_stack split = stack_split(stack);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	int64_t values[VALUE_COUNT] = { 0 }, ns = llround(fmin(stack->ns, 0x1p62));

	values[split.column == column_names[COL_WAIT] ? VALUE_WAIT : VALUE_CPU] = ns;
	values[VALUE_STALL] = split.reason < REASON_COUNT && reason_is_stall(split.reason) ? ns : 0;
	sample.n_values = VALUE_COUNT;
	sample.values = OWN(self, values);
	sample.location_ids = *vec_push(&self->owned) =
		xcalloc(split.frames.len + 1, sizeof(uint64_t));
	for (size_t i = split.frames.len; i-- > 0;)
		sample.location_ids[sample.n_location_ids++] =
			location_of(self, split.frames.at[i]);
	add_labels(self, &split, stack->part, &sample);
	*vec_push(&self->samples) = OWN(self, sample);
}

static void write_compressed(FILE *out, const Pprof__Profile *message)
{
	size_t size = pprof__profile__get_packed_size(message);
	AUTO_FREE uint8_t *packed = xcalloc(size, 1);
	z_stream stream = { .next_in = packed,
			    .avail_in = (uInt)pprof__profile__pack(message, packed) };
	unsigned char piece[1 << 16];

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	for (int code = Z_OK; code == Z_OK;) {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		code = deflate(&stream, Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

static void add_header(struct profile *self, const struct result *result, Pprof__Profile *message)
{
	static const char *const names[VALUE_COUNT] = { "cpu", "wait", "stall" };
	CLEANUP(text_list_free)
	text_list answer = report_answer(result), notes = report_notes(result);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__ValueType *types[VALUE_COUNT];

	for (int value = 0; value < VALUE_COUNT; value++) {
		Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

		type.type = index_of(self, names[value]);
		type.unit = index_of(self, "nanoseconds");
		types[value] = OWN(self, type);
	}
	message->n_sample_types = VALUE_COUNT;
	message->sample_types = OWN(self, types);
	message->default_sample_type = index_of(self, names[VALUE_CPU]);
	message->time_nanos = result->started_unix_ns;
	message->duration_nanos = (int64_t)result->duration_ns;

	/* It has no file, and says that all is named, so that pprof looks for no program. */
	mapping.id = MAPPING_ID;
	mapping.has_functions = mapping.has_files = mapping.has_lines = true;

	Pprof__Mapping *mappings[] = { OWN(self, mapping) };

	message->n_mappings = ARRAY_SIZE(mappings);
	message->mappings = OWN(self, mappings);
	message->comments = *vec_push(&self->owned) =
		xcalloc(answer.len + notes.len + 1, sizeof(int64_t));
	vec_each(text, &answer)
		message->comments[message->n_comments++] = index_of(self, *text);
	vec_each(text, &notes)
		message->comments[message->n_comments++] = index_of(self, *text);
}

void report_pprof(FILE *out, const struct result *result, const struct report_style *style UNUSED)
{
	Pprof__Profile message = PPROF__PROFILE__INIT;
	struct profile self = { 0 };

	index_of(&self, "");
	add_header(&self, result, &message);
	vec_each(stack, &result->stacks)
		add_sample(&self, stack);
	message.n_samples = self.samples.len;
	message.samples = self.samples.at;
	message.n_locations = self.locations.len;
	message.locations = self.locations.at;
	message.n_functions = self.functions.len;
	message.functions = self.functions.at;
	message.n_texts = self.texts.len;
	message.texts = self.texts.at;
	write_compressed(out, &message);

	tdestroy(self.entries, free);
	vec_each(block, &self.owned)
		free(*block);
	vec_free(&self.owned);
	vec_free(&self.texts);
	vec_free(&self.samples);
	vec_free(&self.locations);
	vec_free(&self.functions);
}
