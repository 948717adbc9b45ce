/*
 * cache_lines THREADS
 *
 * Shows which cache lines of the tracer's maps each thread of a process changes. A child has a
 * thread on each CPU from 1 on, and its pid goes to the file `ready`. After SIGUSR1 they take
 * turns, and the maps are compared around each turn. A changed line is printed as "WORK THREAD MAP
 * LINE".
 *
 * It reads every map on the machine, so it is for guests. Those that the kernel keeps for each CPU
 * or task are left out, and so are ring buffers.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(99, "%s", #condition))

enum {
	LINE_BYTES = 64,
	MAX_THREADS = 64,
	MAX_MAPS = 64,
	MAX_KEY_BYTES = 256,
	HOT_ROUNDS = 1200, /* enough for some calls of each kind to be timed */
};

struct worker {
	int cpu;
	int orders[2];
};

struct map {
	int fd;
	struct bpf_map_info info;
	size_t stride, bytes;
	char *before, *after;
};

static struct worker workers[MAX_THREADS];
static struct map maps[MAX_MAPS];
static int answers[2], map_count;

/* It waits in a read and answers by a write, so those are hot rows too. */
static void *work(void *argument)
{
	struct worker *self = argument;
	int zeros = open("/dev/zero", O_RDWR);
	cpu_set_t only;
	char order, byte;

	CPU_ZERO(&only);
	CPU_SET(self->cpu, &only);
	CHECK(!sched_setaffinity(0, sizeof(only), &only));
	while (read(self->orders[0], &order, 1) == 1) {
		for (int round = 0; order == 'h' && round < HOT_ROUNDS; round++)
			CHECK(read(zeros, &byte, 1) == 1 && write(zeros, &byte, 1) == 1 &&
			      close(-1) < 0);
		if (order == 'c')
			syscall(SYS_getppid);
		CHECK(write(answers[1], &order, 1) == 1);
	}
	return NULL;
}

static void take_turn(int thread, char order)
{
	CHECK(write(workers[thread].orders[1], &order, 1) == 1 && read(answers[0], &order, 1) == 1);
}

static void open_maps(void)
{
	for (__u32 id = 0; !bpf_map_get_next_id(id, &id);) {
		struct map map = { bpf_map_get_fd_by_id(id) };

		if (bpf_obj_get_info_by_fd(map.fd, &map.info, &(__u32){ sizeof(map.info) }))
			continue;

		__u32 type = map.info.type, unit = type == BPF_MAP_TYPE_ARRAY ? 8 : LINE_BYTES;

		if (type != BPF_MAP_TYPE_ARRAY && type != BPF_MAP_TYPE_HASH &&
		    type != BPF_MAP_TYPE_LRU_HASH)
			continue;
		map.stride = (size_t)(map.info.value_size + unit - 1) / unit * unit;
		map.bytes = map.stride * map.info.max_entries;
		map.before = calloc(1, map.bytes + LINE_BYTES);
		map.after = calloc(1, map.bytes + LINE_BYTES);
		CHECK(map.before && map.after && map.info.key_size <= MAX_KEY_BYTES &&
		      map_count < MAX_MAPS);
		maps[map_count++] = map;
	}
}

/* An array comes out as it lies in the kernel, where one that can be mapped starts on a page. */
static void copy_map(const struct map *map, char *values)
{
	char key[MAX_KEY_BYTES];

	for (void *last = NULL; !bpf_map_get_next_key(map->fd, last, key); last = key) {
		CHECK(!bpf_map_lookup_elem(map->fd, key, values));
		values += map->stride;
	}
}

/* With no `work`, it only takes the copy that the next comparison needs. */
static void compare_maps(const char *work, int thread)
{
	for (struct map *map = maps; map < maps + map_count; map++) {
		char *spare = map->before;

		copy_map(map, map->after);
		for (size_t at = 0; work && at < map->bytes; at += LINE_BYTES)
			if (memcmp(map->before + at, map->after + at, LINE_BYTES) != 0)
				printf("%s %d %s %zu\n", work, thread, map->info.name,
				       at / LINE_BYTES);
		map->before = map->after;
		map->after = spare;
	}
}

static pid_t start_workers(int count)
{
	CHECK(!pipe(answers));
	for (int i = 0; i < count; i++) {
		workers[i].cpu = 1 + i;
		CHECK(!pipe(workers[i].orders));
	}

	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&(pthread_t){ 0 }, NULL, work, &workers[i]));
	for (;;)
		pause();
}

static void await_tracer(pid_t target)
{
	FILE *file = fopen("ready.new", "we");
	sigset_t release;

	sigemptyset(&release);
	sigaddset(&release, SIGUSR1);
	CHECK(!sigprocmask(SIG_BLOCK, &release, NULL));
	CHECK(file && fprintf(file, "%d\n", target) > 0 && !fclose(file));
	CHECK(!rename("ready.new", "ready") && !sigwait(&release, &(int){ 0 }));
}

int main(int argc, char **argv)
{
	int count = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (count < 2 || count > MAX_THREADS)
		errx(2, "usage: cache_lines THREADS");

	pid_t child = start_workers(count);

	for (int thread = 0; thread < count; thread++)
		take_turn(thread, ' ');
	await_tracer(child);
	open_maps();
	for (int thread = 0; thread < count; thread++)
		take_turn(thread, 'h');
	compare_maps(NULL, 0);
	for (int thread = 0; thread < count; thread++) {
		take_turn(thread, 'h');
		compare_maps("hot", thread);
	}
	for (int thread = 0; thread < 2; thread++) {
		take_turn(thread, 'c');
		compare_maps("cold", thread);
	}
	return kill(child, SIGKILL);
}
