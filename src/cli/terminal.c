#include "cli/terminal.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* term.h makes a macro of each capability. */
#undef lines
#undef tone

#define ESCAPE 27
#define ESCAPE_DELAY_MS 25
#define FAR_STEPS 1000000

/* A signal's handler takes no argument. */
static struct {
	SCREEN *screen;
	bool colour;
	int resizes_fd;
	int events_fd;
	struct termios modes;
	char farewell[256]; /* what undoes our settings, since a handler may not call ncurses */
} terminal;

/* All that end a process and can be caught, but those that signals.c turns into an orderly end. */
static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
				     SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM,
				     SIGPROF, SIGIO,   SIGPWR,	SIGSYS };

static void restore_and_die(int number)
{
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	if (write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell)) < 0)
		errno = 0;
	raise(number);
}

static void handle_fatal_signals(void (*handler)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		struct sigaction action;

		sigaction(fatal_signals[i], NULL, &action);
		if (action.sa_handler != SIG_IGN)
			sigaction(fatal_signals[i],
				  &(struct sigaction){ .sa_handler = handler,
						       .sa_flags = SA_RESETHAND },
				  NULL);
	}
}

int terminal_check(struct error *err)
{
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(err, -ENOTTY, "top needs a terminal; elsewhere, use -i 1");
	if (setupterm(NULL, STDOUT_FILENO, &found) != OK || !cursor_address)
		return fail(err, -ENOTTY,
			    "top cannot draw on a terminal of the type '%s'; set TERM, or use -i 1",
			    getenv("TERM") ?: "");
	return 0;
}

static int watch_events(struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, NULL);
	terminal.resizes_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	terminal.events_fd = epoll_create1(EPOLL_CLOEXEC);
	if (terminal.resizes_fd < 0 || terminal.events_fd < 0 ||
	    epoll_ctl(terminal.events_fd, EPOLL_CTL_ADD, terminal.resizes_fd,
		      &(struct epoll_event){ EPOLLIN }) ||
	    epoll_ctl(terminal.events_fd, EPOLL_CTL_ADD, STDIN_FILENO,
		      &(struct epoll_event){ EPOLLIN }))
		return fail_errno(err, -errno, "cannot watch the terminal");
	return terminal.events_fd;
}

int terminal_open(bool colour, struct error *err)
{
	int fd = watch_events(err);

	if (fd < 0)
		return fd;
	setlocale(LC_CTYPE, "");
	tcgetattr(STDOUT_FILENO, &terminal.modes);
	snprintf(terminal.farewell, sizeof(terminal.farewell), "%s%s%s%s",
		 exit_attribute_mode ?: "", keypad_local ?: "", cursor_normal ?: "",
		 exit_ca_mode ?: "");
	handle_fatal_signals(restore_and_die);
	terminal.screen = newterm(NULL, stdout, stdin);
	if (!terminal.screen)
		return fail(err, -ENOTTY, "cannot take over the terminal");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	terminal.colour = colour && has_colors() && start_color() == OK;
	if (terminal.colour)
		use_default_colors();
	for (int column = 0; terminal.colour && column < COL_WAIT; column++)
		init_pair((short)(column + 1), COLOR_BLACK, (short)bar_colour(column));
	return fd;
}

void terminal_close(void)
{
	if (!terminal.screen)
		return;
	endwin();
	delscreen(terminal.screen);
	terminal.screen = NULL;
	handle_fatal_signals(SIG_DFL);
	release_fd(&terminal.resizes_fd);
	release_fd(&terminal.events_fd);
}

static void apply_key(struct top_view *view, int key)
{
	if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
		top_view_move(view, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		top_view_move(view, (key == KEY_PPAGE ? -1 : 1) * (long)LINES / 2);
	else if (key == KEY_HOME || key == KEY_END)
		top_view_move(view, key == KEY_HOME ? -FAR_STEPS : FAR_STEPS);
	else if (key == '\n' || key == '\r' || key == KEY_ENTER)
		top_view_open(view, !view->opened);
	else if (key == KEY_RIGHT || key == KEY_LEFT || key == ESCAPE)
		top_view_open(view, key == KEY_RIGHT);
	else if (key == ' ')
		view->paused = !view->paused;
	else
		top_view_sort(view, key);
}

bool terminal_take_keys(struct top_view *view)
{
	struct pollfd input = { STDIN_FILENO };
	struct signalfd_siginfo resize;
	struct winsize size;

	if (read(terminal.resizes_fd, &resize, sizeof(resize)) > 0 &&
	    !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		resizeterm(size.ws_row, size.ws_col);
	for (int key; (key = getch()) != ERR; apply_key(view, key))
		if (key == 'q')
			return false;
	return poll(&input, 1, 0) <= 0;
}

void terminal_draw(struct top_view *view)
{
	static const int tones[] = {
		[TOP_PLAIN] = A_NORMAL, [TOP_HEADING] = A_BOLD, [TOP_CHOSEN] = A_REVERSE
	};
	CLEANUP(top_lines_free) top_lines lines = top_view_lines(view, COLS, LINES);

	erase();
	for (int y = 0; y < (int)lines.len; y++) {
		const struct top_line *line = &lines.at[y];

		/* A line that is too long wraps, and the next one wipes that out. */
		move(y, 0);
		clrtobot();
		attrset(tones[line->tone]);
		addstr(line->text);
		attrset(A_NORMAL);
		for (int column = 0; terminal.colour && column < COL_WAIT; column++)
			for (int cell = 0; cell < line->bar.cells[column] && getcury(stdscr) == y;
			     cell++)
				addch(' ' | COLOR_PAIR(column + 1));
	}
	refresh();
}
