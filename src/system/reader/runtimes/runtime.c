#include "system/reader/runtimes/runtime.h"

#include <iconv.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

#define UTF8_MOST_BYTES 4
#define REPLACEMENT 0xfffd

extern const struct runtime python_runtime, hotspot_runtime;

/* Its frames are named by the perf map that it can write. */
static const struct runtime v8_runtime = { { .files = NAMES("node", "nodejs", "libnode.so*"),
					     .note = NOTE_NODE_UNNAMED } };

/* Of Ruby, PHP, Perl and Lua. */
static const struct runtime other_runtime = { { .loops = NAMES("rb_vm_exec", "vm_exec_core",
							       "execute_ex", "Perl_runops_standard",
							       "luaV_execute"),
						.note = NOTE_INTERPRETER_UNREAD } };

static const struct runtime no_runtime;

static const struct runtime *const runtimes[RUNTIME_COUNT] = {
	[RUNTIME_NONE] = &no_runtime,	      [RUNTIME_PYTHON] = &python_runtime,
	[RUNTIME_HOTSPOT] = &hotspot_runtime, [RUNTIME_V8] = &v8_runtime,
	[RUNTIME_OTHER] = &other_runtime,
};

const struct runtime *runtime_numbered(uint32_t id)
{
	return id < RUNTIME_COUNT ? runtimes[id] : &no_runtime;
}

const struct runtime_facts *runtime_facts(uint32_t id)
{
	return id && id < RUNTIME_COUNT ? &runtimes[id]->facts : NULL;
}

enum runtime_id runtime_of_loop(const char *function)
{
	for (enum runtime_id id = RUNTIME_NONE; id < RUNTIME_COUNT; id++)
		if (runtimes[id]->facts.loops && names_match(runtimes[id]->facts.loops, function))
			return id;
	return RUNTIME_NONE;
}

void runtime_print_line(FILE *name, enum owner owner, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *text = xvasprintf(format, args);
	AUTO_FREE char *safe = text_safe(text);

	va_end(args);
	fprintf(name, "%d%s\n", owner, safe);
}

void runtime_put_record(FILE *records, const void *record, uint32_t size)
{
	fwrite(&size, sizeof(size), 1, records);
	fwrite(record, 1, size, records);
}

char *runtime_text(const void *bytes, size_t size, size_t width)
{
	static iconv_t converter;
	size_t count = width == 1 || width == 2 || width == 4 ? size / width : 0;
	size_t left = count * sizeof(wchar_t), room = count * UTF8_MOST_BYTES;
	AUTO_FREE wchar_t *wide = xcalloc(count + 1, sizeof(*wide));
	char *text = xcalloc(room + 1, 1), *from = (char *)wide, *to = text;

	for (size_t i = 0; i < count; i++) {
		uint32_t character = 0;

		memcpy(&character, (const char *)bytes + i * width, width);
		/* Half of a surrogate pair is no character, and would end the conversion. */
		wide[i] = character >> 11 == 0xd800 >> 11 || character > 0x10ffff
				  ? REPLACEMENT
				  : (wchar_t)character;
	}
	converter = converter ?: iconv_open("UTF-8", "WCHAR_T");
	iconv(converter, &from, &left, &to, &room);
	return text;
}
