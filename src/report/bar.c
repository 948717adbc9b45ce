#include "report/bar.h"

struct bar bar_of(const struct row *row, double longest_ns, int width)
{
	struct bar bar = { { 0 } };
	double ns = 0;
	int drawn = 0;

	for (int column = 0; longest_ns > 0 && column < COL_WAIT; column++) {
		ns += or_zero(row->sum_ns[column]);
		bar.cells[column] = (int)lround(width * fmin(1, ns / longest_ns)) - drawn;
		drawn += bar.cells[column];
	}
	return bar;
}

/* Overhead is red, magenta and yellow, and work is blue. */
int bar_colour(enum column column)
{
	static const int colours[COL_WAIT] = {
		[COL_ENTRY] = 1, [COL_DISPATCH] = 5, [COL_VFS] = 3, [COL_OP] = 4, [COL_UNSPLIT] = 7
	};

	return colours[column];
}
