#include "report/format.h"

#include <string.h>
#include <strings.h>

const struct format formats[] = {
	{ "table", ".txt", true, report_table, report_sheet_table },
	{ "json", ".json", false, report_json, report_sheet_json },
	{ 0 },
};

char *format_names(void)
{
	char *names;
	size_t size;
	FILE *out = xmemstream(&names, &size);

	for (const struct format *format = formats; format->name; format++)
		fprintf(out, "%s%s", format == formats ? "" : "|", format->name);
	fclose(out);
	return names;
}

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++) {
		if (strcmp(format->name, name) == 0)
			return format;
	}
	return NULL;
}

const struct format *format_for_path(const char *path)
{
	const char *extension = path ? strrchr(path, '.') : NULL;

	for (const struct format *format = formats; extension && format->name; format++) {
		if (strcasecmp(format->extension, extension) == 0)
			return format;
	}
	return &formats[0];
}
