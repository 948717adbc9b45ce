#include "system/host/facts.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/processor.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices/"

char *host_read_line(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!file || getline(&line, &capacity, file) < 0)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	return xstrdup(line);
}

long host_parse_number(const char *text, long otherwise)
{
	char *end;

	errno = 0;

	long number = strtol(text, &end, 10);

	return end == text || errno ? otherwise : number;
}

long host_read_number(const char *path, long otherwise)
{
	AUTO_FREE char *line = host_read_line(path);

	return host_parse_number(line ?: "", otherwise);
}

char *host_find_field(FILE *file, const char *key)
{
	AUTO_FREE char *line = NULL;
	size_t length = strlen(key);
	size_t capacity = 0;

	while (getline(&line, &capacity, file) > 0) {
		if (strncmp(line, key, length) != 0)
			continue;

		char *colon = line + length + strspn(line + length, " \t");

		if (*colon != ':')
			continue;
		line[strcspn(line, "\n")] = '\0';
		return xstrdup(colon + 1 + strspn(colon + 1, " \t"));
	}
	return NULL;
}

static void list_mitigations(struct machine *machine)
{
	glob_t files;

	if (glob("/sys/devices/system/cpu/vulnerabilities/*", 0, NULL, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FREE char *status = host_read_line(files.gl_pathv[i]);

		if (status && strcmp(status, "Not affected") != 0)
			*vec_push(&machine->mitigations) = (struct mitigation){
				.name = xstrdup(basename(files.gl_pathv[i])),
				.status = xstrdup(status),
			};
	}
	globfree(&files);
}

/* Where the CPU has no name, but several numbers, each is given after its key. */
static char *cpu_model(void)
{
	AUTO_FCLOSE FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	char *model = NULL;

	for (const char *const *key = processor.model_keys; cpuinfo && *key; key++) {
		AUTO_FREE char *before = model, *value = host_find_field(cpuinfo, *key);

		if (!value || !processor.model_keys[1])
			return xstrdup_or_null(value);
		model = xasprintf("%s%s%s %s", before ?: "", before ? ", " : "", *key, value);
	}
	return model;
}

void host_describe(struct machine *machine)
{
	struct utsname system;

	uname(&system);
	*machine = (struct machine){
		.kernel = xstrdup(system.release),
		.cpu = cpu_model() ?: xstrdup("unknown"),
		.clocksource = host_read_line("/sys/devices/system/clocksource/clocksource0/"
					      "current_clocksource")
				       ?: xstrdup("unknown"),
	};
	list_mitigations(machine);
}

bool host_filters_us(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}

bool host_has_btf(void)
{
	return !access(HOST_BTF_PATH, R_OK);
}

bool host_has_kprobes(void)
{
	return !access(EVENT_SOURCES "kprobe", F_OK);
}

bool host_has_counters(void)
{
	for (const char *const *pmu = processor.pmus; *pmu; pmu++) {
		AUTO_FREE char *path = xasprintf(EVENT_SOURCES "%s", *pmu);
		glob_t found;
		bool exists = !glob(path, GLOB_NOSORT, NULL, &found);

		globfree(&found);
		if (exists)
			return true;
	}
	return false;
}

bool host_has_offline_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN) < sysconf(_SC_NPROCESSORS_CONF);
}

bool host_clock_is_fast(const char *source)
{
	for (const char *const *pattern = processor.fast_clocks; *pattern; pattern++)
		if (!fnmatch(*pattern, source, 0))
			return true;
	return false;
}

const char *host_scratch_folder(void)
{
	return getenv("TMPDIR") ?: (access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp");
}

bool host_is_on_disk(const char *path)
{
	struct statfs facts;

	return !statfs(path, &facts) && facts.f_type != TMPFS_MAGIC && facts.f_type != RAMFS_MAGIC;
}

long host_page_faults(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/vmstat", "re");
	char line[128];

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, "pgfault ", strlen("pgfault ")))
			return host_parse_number(line + strlen("pgfault "), 0);
	return 0;
}

const char *host_vdso(size_t *size)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (header)
		*size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return (const char *)header;
}
