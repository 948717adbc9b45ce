#include <fcntl.h>
#include <pthread.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "incidents.h"

#define MISSING_NAMES 50000

/* A logger looks whether its configuration has changed before each line. */
void restat(long count, bool cured)
{
	struct stat status;

	make_file("logging.conf", 1);
	while (count--) {
		if (!cured || count % 1000 == 0)
			REQUIRE(!stat("logging.conf", &status));
		compute(1000);
	}
}

/* A logger puts the local time before each line. */
void local_time(long count, bool cured)
{
	if (cured)
		setenv("TZ", ":/etc/localtime", 1);
	else
		unsetenv("TZ");
	for (time_t now = time(NULL); count--; now++)
		REQUIRE(localtime(&now));
}

/* An agent watches a folder for a moment, again and again. */
void dentries(long count, bool cured UNUSED)
{
	int watcher = inotify_init();

	while (count--) {
		REQUIRE(!inotify_rm_watch(watcher, inotify_add_watch(watcher, "spool", IN_MODIFY)));
		usleep(2000);
	}
}

/* A library has probed that folder with a new name each time. */
void beside_dentries(long count UNUSED, bool cured)
{
	mkdir("spool", 0700);
	for (int i = 0; i < MISSING_NAMES; i++) {
		char name[32];

		snprintf(name, sizeof(name), "spool/probe-%d", cured ? 0 : i);
		REQUIRE(access(name, F_OK));
	}
	ready();
}

/* A build opens its sources. */
void scanner(long count, bool cured UNUSED)
{
	while (count--) {
		REQUIRE(!close(open("sources/main.c", O_RDONLY)));
		compute(100000);
	}
}

/* An antivirus takes a millisecond over each file in that folder, unless it is excluded. */
void beside_scanner(long count UNUSED, bool cured)
{
	int group = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
	struct fanotify_event_metadata event;

	pthread_setname_np(pthread_self(), "antivirus");
	mkdir("sources", 0700);
	make_file("sources/main.c", 1);
	if (!cured)
		REQUIRE(!fanotify_mark(group, FAN_MARK_ADD, FAN_OPEN_PERM | FAN_EVENT_ON_CHILD,
				       AT_FDCWD, "sources"));
	ready();
	while (read(group, &event, sizeof(event)) > 0) {
		struct fanotify_response verdict = { event.fd, FAN_ALLOW };

		usleep(1000);
		REQUIRE(write(group, &verdict, sizeof(verdict)) > 0);
		close(event.fd);
	}
}
