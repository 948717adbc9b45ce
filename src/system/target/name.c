#include "system/target/name.h"

#include <string.h>

#include "system/host/facts.h"

#define LONGEST_NAME 64
#define LONGEST_COMMAND 400
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

char *target_name(const struct target_spec *spec)
{
	if (spec->kind == TARGET_COMMAND)
		return xasprintf("%.*s", LONGEST_NAME, basename(spec->command[0]));
	if (spec->kind == TARGET_CGROUP)
		return xasprintf("the %s %.*s", group_key_names[spec->named_by ?: BY_CGROUP],
				 2 * LONGEST_NAME, spec->cgroup);
	if (!spec->ids.len)
		return xstrdup("the machine");
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", spec->ids.at[0]);
	AUTO_FREE char *comm = host_read_line(path);

	if (spec->ids.len > 1)
		return xasprintf("%s[%d] and %zu more", comm ?: "", spec->ids.at[0],
				 spec->ids.len - 1);
	return xasprintf("%s[%d]", comm ?: "", spec->ids.at[0]);
}

static void print_word(FILE *out, const char *word)
{
	bool quoted = !*word || word[strspn(word, PLAIN_CHARACTERS)];

	fputs(quoted ? "'" : "", out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\'%c" : "%c", *word);
	fputs(quoted ? "'" : "", out);
}

char *target_command_line(const struct target_spec *spec)
{
	if (spec->kind != TARGET_COMMAND)
		return NULL;
	if (!spec->keeps_arguments)
		return target_name(spec);

	AUTO_FREE char *line = NULL;
	FILE *out = xmemstream(&line, NULL);

	for (char *const *word = spec->command; *word; word++) {
		fputs(word == spec->command ? "" : " ", out);
		print_word(out, *word);
	}
	fclose(out);
	return xasprintf("%.*s%s", LONGEST_COMMAND, line,
			 strlen(line) > LONGEST_COMMAND ? "..." : "");
}
