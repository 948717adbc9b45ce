#include "system/target/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/host/descriptors.h"
#include "system/host/huge_pages.h"
#include "system/host/privileges.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

/*
 * execvp() searches by trying each folder, and those failed calls would be counted as the
 * command's. A name that is not found is left to execvp(), for its errno.
 */
static char *find_program(const char *name)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = folders;

	while (rest && !strchr(name, '/')) {
		const char *folder = strsep(&rest, ":");
		char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		struct stat file;

		if (!stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
			return path;
		free(path);
	}
	return xstrdup(name);
}

static int explain_failed_exec(const char *name, int code, struct error *err)
{
	if (code == -ENOENT && !strchr(name, '/'))
		return fail(err, code, "%s: command not found", name);
	return fail_errno(err, code, "cannot run %s", name);
}

int command_check(const char *name, struct error *err)
{
	AUTO_FREE char *path = find_program(name);

	if (!strchr(path, '/'))
		return explain_failed_exec(name, -ENOENT, err);
	return access(path, X_OK) ? explain_failed_exec(name, -errno, err) : 0;
}

static _Noreturn void run_child(int socket, char *const *argv)
{
	int withheld = privileges_withhold();
	const char *path = find_program(argv[0]);
	char go;

	descriptors_restore_limit();
	huge_pages_restore();
	if (read(socket, &go, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	if (!withheld)
		execvp(path, argv);

	int code = withheld ? -withheld : errno;

	send(socket, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

int command_fork(struct launched *command, char *const *argv, struct error *err)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return fail_errno(err, -errno, "cannot launch the command");

	AUTO_CLOSE int childs_end = sockets[1];
	pid_t pid = fork();

	if (pid <= 0) {
		int code = -errno;

		close(sockets[0]);
		if (!pid)
			run_child(childs_end, argv);
		return fail_errno(err, code, "cannot launch the command");
	}
	signal(SIGCHLD, SIG_DFL); /* if it stayed ignored, the child's status would be lost */
	*command = (struct launched){ argv[0], pid, .socket = sockets[0], .status = -1 };
	return 0;
}

int command_release(struct launched *command, struct error *err)
{
	AUTO_CLOSE int socket = command->socket;
	int code;

	command->socket = -1;
	send(socket, "", 1, MSG_NOSIGNAL);
	if (recv(socket, &code, sizeof(code), MSG_WAITALL) != sizeof(code))
		return 0;
	command_status(command, true);
	return explain_failed_exec(command->name, -code, err);
}

void command_signal(const struct launched *command, int signal)
{
	if (command->pid && command->status < 0)
		kill(command->pid, signal);
}

int command_status(struct launched *command, bool block)
{
	int status;

	if (command->status < 0 && waitpid(command->pid, &status, block ? 0 : WNOHANG) > 0)
		command->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						      : WEXITSTATUS(status);
	return command->status;
}

void command_close(struct launched *command)
{
	if (!command->pid || command->socket < 0)
		return;
	release_fd(&command->socket);
	command_status(command, true);
}
