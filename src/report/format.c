#include "report/format.h"

#include <string.h>
#include <strings.h>

#define COSTLY_SHARE 0.1 /* of the target's CPU time */

const struct format formats[] = {
	{ "table",
	  { ".txt" },
	  .for_people = true,
	  .write = report_table,
	  .write_sheet = report_sheet_table,
	  .shows_slow = true },
	{ "json",
	  { ".json" },
	  .write = report_json,
	  .write_sheet = report_sheet_json,
	  .shows_stacks = true,
	  .shows_slow = true },
	{ "csv", { ".csv" }, .write = report_csv, .write_sheet = report_sheet_csv },
	{ "html",
	  { ".html" },
	  .write = report_html,
	  .write_sheet = report_sheet_html,
	  .most_names = 12288,
	  .shows_stacks = true,
	  .shows_slow = true,
	  .whole_file = true },
	{ "prometheus",
	  { ".prom" },
	  .write = report_prometheus,
	  .most_names = 1000,
	  .scraped = true },
	{ "svg",
	  { ".svg" },
	  .write = report_svg,
	  .shows_stacks = true,
	  .needs_stacks = true,
	  .whole_file = true },
	{ "folded",
	  { ".folded" },
	  .write = report_folded,
	  .shows_stacks = true,
	  .needs_stacks = true },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  .write = report_pprof,
	  .shows_stacks = true,
	  .needs_stacks = true,
	  .whole_file = true,
	  .is_binary = true },
	{ "timeline", .write = report_timeline, .shows_slow = true, .needs_slow = true,
	  .whole_file = true },
	{ 0 },
};

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++) {
		if (strcmp(format->name, name) == 0)
			return format;
	}
	return NULL;
}

static bool ends_with(const char *path, const char *extension)
{
	return extension && strlen(path) >= strlen(extension) &&
	       !strcasecmp(path + strlen(path) - strlen(extension), extension);
}

const struct format *format_for_path(const char *path)
{
	for (const struct format *format = formats; path && format->name; format++) {
		if (ends_with(path, format->extensions[0]) ||
		    ends_with(path, format->extensions[1]))
			return format;
	}
	return &formats[0];
}

const char *report_light_hint(const struct result *result)
{
	double share = result_tracer_share(result);

	/* --light takes no stacks and no single calls. */
	return !result->estimated && !result->has_stacks && !result->slow.limits.most &&
			       isfinite(share) && share > COSTLY_SHARE
		       ? "In production, use --light: it costs less, and estimates the counts."
		       : "";
}
