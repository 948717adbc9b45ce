#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "incidents.h"

#define PAGE 4096L
#define BUFFERS 8
#define BUFFER_BYTES (32 << 10)
#define TABLE_BYTES (256L << 10)
#define CACHE_BYTES (8L << 20)
#define RESIDENT_BYTES (128L << 20)

static char *map(long bytes, int flags, int fd)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static void touch(volatile char *memory, long bytes)
{
	for (long at = 0; at < bytes; at += PAGE)
		memory[at] = 1;
}

/* Each request allocates a few buffers at the top of glibc's heap, and frees them. */
void trim(long count, bool cured)
{
	if (cured)
		mallopt(M_TRIM_THRESHOLD, 64 << 20);
	while (count--) {
		char *buffers[BUFFERS];

		for (int i = 0; i < BUFFERS; i++) {
			REQUIRE(buffers[i] = malloc(BUFFER_BYTES));
			touch(buffers[i], BUFFER_BYTES);
		}
		for (int i = BUFFERS; i-- > 0;)
			free(buffers[i]);
	}
}

/* An allocator with no decay time purges each extent as soon as it is free. */
void purge(long count, bool cured)
{
	char *arena = map((long)BUFFERS * BUFFER_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	while (count--) {
		char *extent = arena + count % BUFFERS * BUFFER_BYTES;

		touch(extent, BUFFER_BYTES);
		if (!cured)
			madvise(extent, BUFFER_BYTES, MADV_DONTNEED);
	}
}

/* A library maps its table for each look-up. */
void remap_file(long count, bool cured)
{
	make_file("table", TABLE_BYTES);

	int fd = open("table", O_RDONLY);
	volatile char *table = NULL;

	while (count--) {
		table = table ?: map(TABLE_BYTES, MAP_PRIVATE, fd);
		for (long at = 0; at < TABLE_BYTES; at += TABLE_BYTES / 4)
			(void)table[at];
		if (!cured) {
			munmap((void *)table, TABLE_BYTES);
			table = NULL;
		}
	}
}

/* A database starts with a cold cache, and reads its mapped index here and there. */
void major_faults(long count, bool cured)
{
	make_file("index", count * PAGE);

	int fd = open("index", O_RDONLY);

	REQUIRE(!fsync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));

	volatile char *index = map(count * PAGE, MAP_PRIVATE, fd);

	madvise((void *)index, count * PAGE, cured ? MADV_SEQUENTIAL : MADV_RANDOM);
	if (cured)
		REQUIRE(!madvise((void *)index, count * PAGE, MADV_POPULATE_READ));
	for (long i = 0; i < count; i++)
		(void)index[i * 7919 % count * PAGE];
}

/* A program keeps a cache in a mapped file, and rewrites it faster than the kernel lets it stay
 * dirty. */
void mapped_write(long count, bool cured)
{
	int fd = cured ? memfd_create("cache", 0) : open("cache", O_RDWR | O_CREAT, 0600);

	REQUIRE(!ftruncate(fd, CACHE_BYTES));

	char *cache = map(CACHE_BYTES, MAP_SHARED, fd);

	while (count--)
		touch(cache, CACHE_BYTES);
}

/* A large server maps a buffer for each request, while a monitor reads how much memory it has. */
void mmap_lock(long count, bool cured UNUSED)
{
	char *heap = map(RESIDENT_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	madvise(heap, RESIDENT_BYTES, MADV_NOHUGEPAGE);
	touch(heap, RESIDENT_BYTES);
	publish("pid", getpid());
	while (count--) {
		munmap(map(BUFFER_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1), BUFFER_BYTES);
		usleep(1000);
	}
}

void beside_mmap_lock(long count UNUSED, bool cured)
{
	char text[PAGE];

	pthread_setname_np(pthread_self(), "monitor");
	ready();
	snprintf(text, sizeof(text), "/proc/%ld/%s", await_number("pid"),
		 cured ? "statm" : "smaps_rollup");
	for (int fd = open(text, O_RDONLY); pread(fd, text, sizeof(text), 0) > 0;)
		usleep(cured ? 1000 : 100);
}
