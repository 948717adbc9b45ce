/* Data that could reach its place with fewer copies, or in fewer pieces. */
#include "analysis/advice/rules.h"

#define MIB 1048576.0
#define PAGE_BYTES 4096.0
#define LINES_FOR_A_SYNC 4 /* with fewer, each line has to be on the disk before the next */

void judge_sendfile(struct ledger *ledger)
{
	struct pattern_sum read = sum_pattern(ledger, PATTERN_BULK_READ);
	struct pattern_sum sent = sum_pattern(ledger, PATTERN_FORWARDED);
	double bytes = fmin(read.bytes, sent.bytes);

	if (read.calls < MIN_CALLS || !(bytes > read.bytes / 2))
		return;
	/*
	 * sendfile() still finds the pages, but neither copies them nor needs others to copy to.
	 * One call of it stands for many pieces.
	 */
	vec_each(row, &ledger->result->rows) {
		double copying_ns = row_part_ns(row, PART_COPY);
		double reading_ns = copying_ns + or_zero(overhead_ns(row->sum_ns));
		double sending_ns = reading_ns + row_part_ns(row, PART_MEMORY);
		double read_share = row->patterns[PATTERN_BULK_READ].cpu_ns / row_cpu_ns(row);
		double sent_share = row->patterns[PATTERN_FORWARDED].bytes / (double)row->bytes;

		claim(ledger, row,
		      or_zero(reading_ns * read_share * bytes / read.bytes) +
			      or_zero(sending_ns * sent_share * bytes / sent.bytes));
	}
	say(ledger, "size", "%.0f MiB", bytes / MIB);
	say(ledger, "piece", "%.0f KiB", read.bytes / read.calls / 1024);
	say_file(ledger, pattern_names[PATTERN_BULK_READ], NULL);
	propose(ledger);
}

void judge_logs(struct ledger *ledger)
{
	struct pattern_sum lines = sum_pattern(ledger, PATTERN_LOGGED);
	double bytes = lines.bytes / lines.calls;

	if (lines.calls < MIN_CALLS ||
	    lines.calls < LINES_FOR_A_SYNC * count_calls(ledger, NAMES("fsync", "fdatasync")))
		return;
	/* With a buffer, the file system still does the work of a write once for each page. */
	vec_each(row, &ledger->result->rows)
		claim_whole(ledger, row,
			    row->patterns[PATTERN_LOGGED].cpu_ns * fmax(0, 1 - bytes / PAGE_BYTES));
	say(ledger, "calls", "%.0f", lines.calls);
	say(ledger, "bytes", "%.0f", bytes);
	say_file(ledger, pattern_names[PATTERN_LOGGED], NULL);
	propose(ledger);
}
