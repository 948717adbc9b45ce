/*
 * usage: habits JOB COUNT bad|good. A job done wastefully, or as advised. Its CPU time in
 * nanoseconds goes to standard error.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "habits.h"

static const struct {
	const char *name;
	bool (*run)(long count, bool good);
} jobs[] = {
	{ "clock", read_clock },
	{ "poll", await_data },
	{ "ask", ask_user },
	{ "nap", take_naps },
	{ "drain", drain_messages },
	{ "remap", fill_buffers },
	{ "reopen", serve_page },
	{ "search", search_two_folders },
	{ "long-search", search_eight_folders },
	{ "log", write_log },
	{ "download", send_large_file },
	{ "connect", make_requests },
	{ "seccomp", work_filtered },
	{ "landlock", work_sandboxed },
	{ "audit", work_audited },
	/* These only look like a bad habit. */
	{ "each-once", open_each_once },
	{ "journal", write_journal },
	{ "small-download", send_small_file },
	{ "encode", send_other_bytes },
	{ "relay", relay },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 4 && i < sizeof(jobs) / sizeof(*jobs); i++) {
		struct timespec used;

		if (strcmp(argv[1], jobs[i].name))
			continue;
		if (!jobs[i].run(strtol(argv[2], NULL, 10), !strcmp(argv[3], "good"))) {
			perror(argv[1]);
			return 1;
		}
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
		fprintf(stderr, "%ld\n", used.tv_sec * 1000000000 + used.tv_nsec);
		return 0;
	}
	return 2;
}
