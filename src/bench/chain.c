/* Many calls for one crossing: a thousand small files by plain calls, a chain and io_uring. */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/scratch.h"
#include "system/module/module.h"
#include "system/timing/timing.h"

#define FILES 1000
#define NAME_BYTES 8
#define SLOT_BYTES 1024
#define RING_FILES 50 /* in one submission, with three requests each */
#define LONGEST_CHAIN 64
#define BUDGET_NS (400 * NS_PER_MS)
#define SHORT_BUDGET_NS (10 * NS_PER_MS)

struct files {
	char names[FILES][NAME_BYTES];
	unsigned char slots[FILES][SLOT_BYTES];
	bool evict;
	int module;
	struct io_uring ring;
	unsigned int length; /* of a chain of trivial calls */
};

static size_t size_of(int file)
{
	return 100 + (size_t)file * 37 % (SLOT_BYTES - 100);
}

/* FNV-1a */
static uint32_t checksum(const struct files *files)
{
	const unsigned char *bytes = (const void *)files->slots;
	uint32_t sum = 2166136261U;

	for (size_t i = 0; i < sizeof(files->slots); i++)
		sum = (sum ^ bytes[i]) * 16777619U;
	return sum;
}

static int write_files(struct files *files)
{
	for (int file = 0; file < FILES; file++) {
		snprintf(files->names[file], NAME_BYTES, "%hu", (unsigned short)file);
		for (size_t i = 0; i < size_of(file); i++)
			files->slots[file][i] = (unsigned char)(file + i * 7);

		AUTO_CLOSE int fd = open(files->names[file], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

		if (fd < 0 || write(fd, files->slots[file], size_of(file)) < 0)
			return -errno;
		/* Only clean pages can be evicted, so prepare() waits for this writing. */
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	}
	return 0;
}

/* It evicts file by file, because drop_caches would slow everything else on the machine. */
static void prepare(void *context)
{
	struct files *files = context;

	memset(files->slots, 0, sizeof(files->slots));
	for (int file = 0; file < FILES && files->evict; file++) {
		AUTO_CLOSE int fd = open(files->names[file], O_RDONLY | O_CLOEXEC);

		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	}
}

static bool by_calls(void *context)
{
	struct files *files = context;

	for (int file = 0; file < FILES; file++) {
		AUTO_CLOSE int fd = open(files->names[file], O_RDONLY);

		if (read(fd, files->slots[file], SLOT_BYTES) <= 0)
			return false;
	}
	return true;
}

static bool by_chain(void *context)
{
	struct files *files = context;
	uint64_t name = (uintptr_t)files->names - NAME_BYTES,
		 slot = (uintptr_t)files->slots - SLOT_BYTES;
	uint64_t left = FILES;
	enum {
		NAME,
		SLOT,
		OPEN,
		READ,
		CLOSE,
		COUNT
	};
	const struct kmod_atom atoms[] = {
		[NAME] = { KMOD_ADD, .arguments = { (uintptr_t)&name, NAME_BYTES } },
		[SLOT] = { KMOD_ADD, .arguments = { (uintptr_t)&slot, SLOT_BYTES } },
		[OPEN] = { KMOD_OPEN, .stop_if = KMOD_NEGATIVE, .from_results = 1,
			   .arguments = { NAME, O_RDONLY } },
		[READ] = { KMOD_READ, .from_results = 1 | 2,
			   .arguments = { OPEN, SLOT, SLOT_BYTES } },
		[CLOSE] = { KMOD_CLOSE, .from_results = 1, .arguments = { OPEN } },
		[COUNT] = { KMOD_ADD, .jump_if = KMOD_POSITIVE, .target = NAME,
			    .arguments = { (uintptr_t)&left, (uint64_t)-1 } },
	};
	struct kmod_chain chain = { (uintptr_t)atoms, ARRAY_SIZE(atoms),
				    .max_steps = KMOD_MAX_STEPS };

	return !module_run_chain(files->module, &chain) && !left;
}

static bool submit(struct io_uring *ring, unsigned int count)
{
	bool done = io_uring_submit_and_wait(ring, count) == (int)count;
	struct io_uring_cqe *completion;

	for (unsigned int i = 0; i < count && done; i++) {
		if (io_uring_wait_cqe(ring, &completion))
			return false;
		done = completion->res >= 0;
		io_uring_cqe_seen(ring, completion);
	}
	return done;
}

static void queue_file(struct files *files, int file)
{
	unsigned int slot = (unsigned int)file % RING_FILES;
	struct io_uring_sqe *request = io_uring_get_sqe(&files->ring);

	io_uring_prep_openat_direct(request, AT_FDCWD, files->names[file], O_RDONLY, 0, slot);
	request->flags |= IOSQE_IO_LINK;
	request = io_uring_get_sqe(&files->ring);
	io_uring_prep_read(request, (int)slot, files->slots[file], SLOT_BYTES, 0);
	/* An ordinary link would cancel the close after a short read. */
	request->flags |= IOSQE_FIXED_FILE | IOSQE_IO_HARDLINK;
	io_uring_prep_close_direct(io_uring_get_sqe(&files->ring), slot);
}

static bool by_ring(void *context)
{
	struct files *files = context;

	for (int file = 0; file < FILES; file++) {
		queue_file(files, file);
		if ((file + 1) % RING_FILES == 0 && !submit(&files->ring, 3 * RING_FILES))
			return false;
	}
	return true;
}

static bool trivial_calls(void *context)
{
	for (unsigned int i = 0; i < ((struct files *)context)->length; i++)
		raw_call_make(&(struct raw_call){ .nr = SYS_getuid });
	return true;
}

static bool trivial_chain(void *context)
{
	static const struct kmod_atom atoms[LONGEST_CHAIN] = {
		[0 ... LONGEST_CHAIN - 1] = { .action = KMOD_GETUID },
	};
	const struct files *files = context;
	struct kmod_chain chain = { (uintptr_t)atoms, files->length, .max_steps = LONGEST_CHAIN };

	return !module_run_chain(files->module, &chain) && chain.steps == files->length;
}

static bool trivial_ring(void *context)
{
	struct files *files = context;

	for (unsigned int i = 0; i < files->length; i++)
		io_uring_prep_nop(io_uring_get_sqe(&files->ring));
	/* With nothing queued, liburing would not enter the kernel at all. */
	return files->length ? submit(&files->ring, files->length)
			     : !io_uring_enter((unsigned int)files->ring.ring_fd, 0, 0, 0, NULL);
}

struct way {
	const char *name;
	bool (*read_files)(void *context);
	bool (*trivial)(void *context);
	const char *missing; /* why this machine cannot */
	double cached_ns;
};

static void time_files(const struct bench *bench, struct files *files, struct way *way,
		       const char *missing, uint32_t expected)
{
	AUTO_FREE char *name = xasprintf("%s-%s", way->name, files->evict ? "uncached" : "cached");
	struct job job = { way->read_files, prepare, files, FILES };
	struct cost cost = missing ? skipped(missing) : measure(bench, &job, BUDGET_NS);
	AUTO_FREE char *sum = cost.skipped ? NULL : xasprintf("%08x", checksum(files));

	if (sum && checksum(files) != expected)
		cost = skipped("it read the wrong bytes");
	sheet_add_text(add_cost(bench, name, cost), sum, TONE_PLAIN);
	if (!files->evict)
		way->cached_ns = cost.median_ns;
}

static struct cost time_trivial(const struct bench *bench, struct files *files, bool (*run)(void *),
				unsigned int length)
{
	files->length = length;
	return measure(bench, &(struct job){ run, NULL, files, 1 }, SHORT_BUDGET_NS);
}

static void time_empty(const struct bench *bench, struct files *files, const struct way *way)
{
	AUTO_FREE char *name = xasprintf("%s-empty", way->name);
	struct cost cost =
		way->missing ? skipped(way->missing) : time_trivial(bench, files, way->trivial, 0);
	double wins_from = NAN;

	for (unsigned int length = 1; !cost.skipped && isnan(wins_from) && length <= LONGEST_CHAIN;
	     length += 1 + length / 8)
		if (time_trivial(bench, files, way->trivial, length).median_ns <
		    time_trivial(bench, files, trivial_calls, length).median_ns)
			wins_from = length;

	struct sheet_row *row = add_cost(bench, name, cost);

	sheet_add_text(row, NULL, TONE_PLAIN);
	sheet_add_number(row, wins_from, TONE_PLAIN);
}

static void run_ways(const struct bench *bench, struct files *files, bool has_ring, bool on_disk)
{
	struct way ways[] = {
		{ "calls", by_calls, trivial_calls, NULL, NAN },
		{ "chain", by_chain, trivial_chain, bench->module < 0 ? NO_MODULE : NULL, NAN },
		{ "io_uring", by_ring, trivial_ring, has_ring ? NULL : "no io_uring here", NAN },
	};
	const struct way *best = &ways[0];
	uint32_t expected = checksum(files);

	for (int evict = 0; evict < 2; evict++) {
		files->evict = evict;
		for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++)
			time_files(bench, files, way,
				   way->missing
					   ?: (evict && !on_disk ? "TMPDIR is on no disk" : NULL),
				   expected);
	}
	for (const struct way *way = ways + 1; way < ways + ARRAY_SIZE(ways); way++) {
		time_empty(bench, files, way);
		best = way->cached_ns < best->cached_ns ? way : best;
	}
	if (best == ways)
		sheet_summarise(bench->sheet, "For cached files, nothing here beats plain calls.");
	else
		sheet_summarise(bench->sheet,
				"For cached files, %s takes %.0f%% less time than plain calls.",
				best->name, 100 * (1 - best->cached_ns / ways[0].cached_ns));
}

int bench_chain(const struct bench *bench, struct error *err)
{
	CLEANUP(scratch_leave) struct scratch scratch;
	AUTO_FREE struct files *files = xcalloc(1, sizeof(*files));
	int code = scratch_enter(&scratch, err);

	if (code)
		return code;
	code = write_files(files);
	if (code)
		return fail_errno(err, code, "cannot write files in %s", scratch.path);
	files->module = bench->module;
	begin_table(bench, "chain: open, read and close, for each of 1,000 small files", "way",
		    true);
	sheet_add_field(bench->sheet, "checksum", "checksum", FIELD_TEXT);
	sheet_add_field(bench->sheet, "wins_from", "wins from", FIELD_COUNT);

	bool has_ring = !io_uring_queue_init(3 * RING_FILES, &files->ring, 0);

	run_ways(bench, files,
		 has_ring && !io_uring_register_files_sparse(&files->ring, RING_FILES),
		 scratch.on_disk);
	if (has_ring)
		io_uring_queue_exit(&files->ring);
	sheet_note(
		bench->sheet,
		"`wins from` is how many trivial calls one submission needs to beat plain ones; `-` if %d are not enough.",
		LONGEST_CHAIN);
	return 0;
}
