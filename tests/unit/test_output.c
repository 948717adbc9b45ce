#include "fixtures.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/output.h"

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

static int enter_folder(void **state)
{
	*state = xstrdup("/tmp/syscall-split-test-XXXXXX");
	return !mkdtemp(*state) || chdir(*state);
}

static int remove_entry(const char *path, const struct stat *file UNUSED, int kind UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	AUTO_FREE char *folder = *state;

	return chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static size_t files_here(void)
{
	glob_t found;

	assert_int_equal(glob("*", GLOB_PERIOD, NULL, &found), 0);

	size_t count = found.gl_pathc - 2; /* . and .. */

	globfree(&found);
	return count;
}

static int write_to(const char *path, const char *text, struct error *err)
{
	struct output *output = NULL;
	int code = output_open(&output, path, err);

	if (!code)
		code = output_write(output, text, strlen(text), err);
	output_close(output);
	return code;
}

static void put(const char *path, const char *text)
{
	struct error err;

	assert_int_equal(write_to(path, text, &err), 0);
}

static void assert_holds(const char *path, const char *expected)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK);
	char text[64] = "";

	assert_int_equal(read(fd, text, sizeof(text) - 1), strlen(expected));
	assert_string_equal(text, expected);
}

static mode_t mode_of(const char *path)
{
	struct stat file;

	assert_int_equal(lstat(path, &file), 0);
	return file.st_mode;
}

static void nothing_appears_before_the_write(void **state UNUSED)
{
	struct output *output;
	struct error err;

	umask(027);
	assert_int_equal(output_open(&output, "new", &err), 0);
	assert_int_equal(files_here(), 0);
	assert_false(output_is_terminal(output));
	assert_int_equal(output_write(output, "text", 4, &err), 0);
	output_close(output);
	assert_holds("new", "text");
	assert_int_equal(mode_of("new"), S_IFREG | 0640);
	assert_int_equal(files_here(), 1);
}

static void a_file_is_replaced_and_keeps_its_mode(void **state UNUSED)
{
	put("file", "the old text");
	assert_int_equal(chmod("file", 0604), 0);
	assert_int_equal(link("file", "old"), 0);
	put("./file", "new");
	assert_holds("file", "new");
	assert_holds("old", "the old text");
	assert_int_equal(mode_of("file"), S_IFREG | 0604);
}

static void bad_paths_are_refused_on_opening(void **state UNUSED)
{
	struct output *output;
	struct error err;

	put("file", "text");
	assert_int_equal(output_open(&output, "missing/out", &err), -ENOENT);
	assert_string_equal(err.text, "cannot write missing/out: its folder does not exist");
	assert_int_equal(output_open(&output, "missing/", &err), -ENOENT);
	assert_int_equal(output_open(&output, "file/out", &err), -ENOTDIR);
	assert_int_equal(output_open(&output, ".", &err), -EISDIR);
	assert_int_equal(output_open(&output, "", &err), -ENOENT);
}

/* A limit on file size fails a write halfway as a full disk does, and needs no privileges. */
static void assert_write_fails(const char *path)
{
	AUTO_FREE char *message = xasprintf("cannot write %s: File too large", path);
	struct rlimit old;
	struct error err;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, old.rlim_max });

	int code = write_to(path, "too long to fit", &err);

	setrlimit(RLIMIT_FSIZE, &old);
	assert_int_equal(code, -EFBIG);
	assert_string_equal(err.text, message);
}

static void a_failed_write_keeps_the_old_file(void **state UNUSED)
{
	put("file", "old");
	assert_write_fails("file");
	assert_holds("file", "old");
	assert_int_equal(files_here(), 1);
}

static void a_link_is_written_through(void **state UNUSED)
{
	struct output *output;
	struct error err;

	put("file", "the old text");
	assert_int_equal(symlink("file", "link"), 0);
	assert_int_equal(output_open(&output, "link", &err), 0);
	assert_holds("file", "the old text");
	assert_int_equal(output_write(output, "new", 3, &err), 0);
	output_close(output);
	assert_holds("file", "new");
	assert_true(S_ISLNK(mode_of("link")));
}

static void a_fifo_is_written_through_until_its_reader_goes(void **state UNUSED)
{
	struct output *output;
	struct error err;

	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(mkfifo("fifo", 0600), 0);

	int reader = open("fifo", O_RDONLY | O_NONBLOCK);

	assert_int_equal(output_open(&output, "fifo", &err), 0);
	assert_int_equal(output_write(output, "text", 4, &err), 0);
	assert_holds("fifo", "text");
	close(reader);
	assert_int_equal(output_write(output, "text", 4, &err), -EPIPE);
	output_close(output);
	assert_true(S_ISFIFO(mode_of("fifo")));
}

static void redirected_standard_output_is_appended_to(void **state UNUSED)
{
	AUTO_CLOSE int saved = dup(STDOUT_FILENO);
	AUTO_CLOSE int log = open("log", O_WRONLY | O_CREAT, 0600);
	struct error err;

	fflush(stdout);
	dup2(log, STDOUT_FILENO);

	int code = write_to("-", "one ", &err) || write_to("/proc/self/fd/1", "two", &err);

	dup2(saved, STDOUT_FILENO);
	assert_int_equal(code, 0);
	assert_holds("log", "one two");
}

static int append(struct output *output, const char *text)
{
	struct error err;

	return output_append(output, text, strlen(text), &err);
}

static void appending_first_replaces_and_then_adds(void **state UNUSED)
{
	const char *const paths[] = { "file", "link" };

	assert_int_equal(symlink("file", "link"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct output *output;
		struct error err;

		put("file", "the old text");
		assert_int_equal(output_open(&output, paths[i], &err), 0);
		assert_int_equal(append(output, "one "), 0);
		assert_holds("file", "one ");
		assert_int_equal(append(output, "two "), 0);
		assert_int_equal(append(output, "three"), 0);
		output_close(output);
		assert_holds("file", "one two three");
		assert_int_equal(files_here(), 2);
	}
}

static void a_failed_append_leaves_no_half(void **state UNUSED)
{
	struct output *output;
	struct rlimit old;
	struct error err;

	assert_int_equal(output_open(&output, "file", &err), 0);
	assert_int_equal(append(output, "one "), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8, old.rlim_max });

	int code = append(output, "too long to fit");

	setrlimit(RLIMIT_FSIZE, &old);
	output_close(output);
	assert_int_equal(code, -EFBIG);
	assert_holds("file", "one ");
}

static void a_full_stream_that_does_not_block_is_waited_for(void **state UNUSED)
{
	enum {
		SIZE = 1 << 20
	};
	AUTO_FREE char *data = xcalloc(SIZE, 1);
	struct output *output;
	struct error err;
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);

	pid_t reader = fork();

	if (!reader) {
		ssize_t total = 0;

		close(ends[1]);
		usleep(50000);
		for (ssize_t got; (got = read(ends[0], data, SIZE)) > 0;)
			total += got;
		_exit(total != SIZE);
	}
	close(ends[0]);
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	assert_int_equal(output_open_fd(&output, ends[1], "a pipe", &err), 0);
	close(ends[1]);

	int code = output_write(output, data, SIZE, &err);

	output_close(output);
	waitpid(reader, &status, 0);
	assert_int_equal(code, 0);
	assert_int_equal(status, 0);
}

static void a_failed_write_keeps_the_file_behind_links(void **state UNUSED)
{
	put("file", "an old text that is longer");
	assert_int_equal(symlink("file", "near") || symlink("near", "far"), 0);
	assert_write_fails("far");
	assert_holds("file", "an old text that is longer");
	put("far", "new");
	assert_holds("file", "new");
	assert_true(S_ISLNK(mode_of("near")) && S_ISLNK(mode_of("far")));
	assert_int_equal(files_here(), 3);
}

static void a_link_to_nothing_gets_its_file_only_from_a_write(void **state UNUSED)
{
	assert_int_equal(symlink("file", "link"), 0);
	assert_write_fails("link");
	assert_int_equal(files_here(), 1);
	put("link", "new");
	assert_holds("file", "new");
	assert_true(S_ISLNK(mode_of("link")));
}

static void a_given_descriptor_keeps_its_file(void **state UNUSED)
{
	put("file", "old");

	AUTO_CLOSE int fd = open("file", O_RDWR);
	AUTO_FREE char *path = xasprintf("/dev/fd/%d", fd);

	assert_write_fails(path);
	assert_holds(path, "old");
	put(path, "a");
	assert_holds(path, "a");
	fcntl(fd, F_SETFL, O_APPEND);
	put(path, "b");
	assert_holds("file", "ab");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_NEW_FOLDER(nothing_appears_before_the_write),
		IN_NEW_FOLDER(a_file_is_replaced_and_keeps_its_mode),
		IN_NEW_FOLDER(bad_paths_are_refused_on_opening),
		IN_NEW_FOLDER(a_failed_write_keeps_the_old_file),
		IN_NEW_FOLDER(a_link_is_written_through),
		IN_NEW_FOLDER(a_fifo_is_written_through_until_its_reader_goes),
		IN_NEW_FOLDER(redirected_standard_output_is_appended_to),
		IN_NEW_FOLDER(appending_first_replaces_and_then_adds),
		IN_NEW_FOLDER(a_failed_append_leaves_no_half),
		cmocka_unit_test(a_full_stream_that_does_not_block_is_waited_for),
		IN_NEW_FOLDER(a_failed_write_keeps_the_file_behind_links),
		IN_NEW_FOLDER(a_link_to_nothing_gets_its_file_only_from_a_write),
		IN_NEW_FOLDER(a_given_descriptor_keeps_its_file),
	};

	return cmocka_run_group_tests_name("output", tests, NULL, NULL);
}
