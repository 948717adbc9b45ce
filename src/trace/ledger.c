#include "trace/ledger.h"

#define MAX_DEPTH 128

struct ledger_row {
	struct row_samples samples;
	bool has_shape;
	enum call_shape shape;
};

struct ledger {
	struct loader *loader;
	const struct kernel_symbols *symbols;
	uint8_t *roles; /* for each symbol, its role plus 1, or 0 until it is first seen */
	struct ledger_mode mode;
	struct target_samples target;
	struct target_samples windows;
	VEC(struct ledger_row) rows;
};

struct ledger *ledger_new(struct loader *loader, const struct kernel_symbols *symbols)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	ledger->loader = loader;
	ledger->symbols = symbols;
	if (!symbols)
		return ledger;
	ledger->roles = xcalloc(kernel_symbols_count(symbols), sizeof(*ledger->roles));
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	ledger_clear(ledger);
	vec_free(&ledger->rows);
	free(ledger->roles);
	free(ledger);
}

void ledger_set_mode(struct ledger *ledger, struct ledger_mode mode)
{
	ledger->mode = mode;
}

bool ledger_can_split(const struct ledger *ledger, const struct call_facts *family)
{
	return kernel_symbol_named(ledger->symbols, family->vfs_function) != NO_SYMBOL;
}

static struct ledger_row *row_numbered(struct ledger *ledger, uint32_t row)
{
	while (ledger->rows.len <= row)
		(void)vec_push(&ledger->rows);
	return &ledger->rows.at[row];
}

static enum call_shape shape_of(struct ledger *ledger, uint32_t number)
{
	struct ledger_row *row = row_numbered(ledger, number);

	if (!row->has_shape) {
		const struct call_facts *family;
		char name[SYSCALL_NAME_SIZE];

		loader_row_call(ledger->loader, number, name);
		family = call_facts(name);
		if (family->vfs_function)
			row->shape = ledger_can_split(ledger, family) ? SHAPE_FILE : SHAPE_OPAQUE;
		row->has_shape = true;
	}
	return row->shape;
}

static enum frame_role role_of(struct ledger *ledger, size_t symbol)
{
	if (symbol == NO_SYMBOL)
		return ROLE_UNNAMED;
	if (!ledger->roles[symbol])
		ledger->roles[symbol] = 1 + frame_role(kernel_symbol_name(ledger->symbols, symbol));
	return ledger->roles[symbol] - 1;
}

static void count_function(struct row_samples *samples, const char *function)
{
	vec_each(known, &samples->op_functions) {
		if (known->function == function) {
			known->samples++;
			return;
		}
	}
	*vec_push(&samples->op_functions) = (struct function_samples){ function, 1 };
}

/* A return address follows its call, which may be the last instruction of a function. */
static size_t frame_symbol(const struct ledger *ledger, const struct sample *sample, size_t frame)
{
	return kernel_symbol_at(ledger->symbols, sample->frames[frame] - (frame > 0));
}

struct place ledger_place(struct ledger *ledger, const struct sample *sample)
{
	if (sample->in_user)
		return (struct place){ sample->returning ? CPU_SYSCALLS : CPU_USER, COL_ENTRY };

	enum frame_role roles[MAX_DEPTH];
	struct stack stack = {
		.roles = roles,
		.depth = sample->depth < MAX_DEPTH ? sample->depth : MAX_DEPTH,
		.in_call = sample->in_call,
		.probed = ledger->mode.probed,
		.audited = sample->audited,
		.shape = shape_of(ledger, sample->row),
	};

	for (size_t frame = 0; frame < stack.depth; frame++) {
		size_t symbol = frame_symbol(ledger, sample, frame);

		roles[frame] = role_of(ledger, symbol);
		if (!frame && symbol != NO_SYMBOL)
			stack.landing = is_landing_pad(
				sample->frames[0] - kernel_symbol_address(ledger->symbols, symbol));
	}
	/* After a retpoline the unwinder gives no frame, or one wrong one. */
	if (stack.depth && stack.depth <= 2 && roles[0] == ROLE_THUNK &&
	    roles[stack.depth - 1] != ROLE_GATE) {
		roles[1] = role_of(ledger,
				   kernel_symbol_at(ledger->symbols, sample->hidden_caller - 1));
		stack.depth = 2;
	}
	return place_stack(&stack);
}

void ledger_print_frames(struct ledger *ledger, const struct sample *sample, FILE *out)
{
	for (size_t frame = sample->depth; frame-- > 0;) {
		size_t symbol = frame_symbol(ledger, sample, frame);
		enum frame_role role = role_of(ledger, symbol);

		/* A stack that waits ends in our own program on sched_switch. */
		if (role != ROLE_TRACER && role != ROLE_UNNAMED && role != ROLE_THUNK)
			fprintf(out, "%s" FRAME_END, kernel_symbol_name(ledger->symbols, symbol));
	}
}

static const char *innermost_function(struct ledger *ledger, const struct sample *sample)
{
	for (size_t frame = 0; frame < sample->depth; frame++) {
		size_t symbol = frame_symbol(ledger, sample, frame);

		if (symbol != NO_SYMBOL && role_of(ledger, symbol) != ROLE_THUNK)
			return kernel_symbol_name(ledger->symbols, symbol);
	}
	return "[unknown]";
}

static void count_sample(void *context, const struct sample *sample)
{
	struct ledger *ledger = context;
	struct place place = ledger_place(ledger, sample);

	if (place.part == CPU_TRACER && ledger->mode.uncorrected)
		place = (struct place){ CPU_SYSCALLS, COL_ENTRY };
	(sample->in_window ? &ledger->windows : &ledger->target)->in[place.part]++;
	if (place.part != CPU_SYSCALLS || sample->in_window)
		return;
	if (sample->row == NO_ROW) {
		ledger->target.rowless += place.column == COL_ENTRY;
		return;
	}

	struct row_samples *samples = &row_numbered(ledger, sample->row)->samples;

	samples->in[place.column]++;
	if (place.column == COL_OP)
		count_function(samples, innermost_function(ledger, sample));
}

void ledger_update(struct ledger *ledger)
{
	loader_take_samples(ledger->loader, count_sample, ledger);
}

const struct row_samples *ledger_row(struct ledger *ledger, uint32_t row)
{
	return &row_numbered(ledger, row)->samples;
}

struct target_samples ledger_target(const struct ledger *ledger)
{
	return ledger->target;
}

const struct target_samples *ledger_windows(const struct ledger *ledger)
{
	return &ledger->windows;
}

void ledger_clear(struct ledger *ledger)
{
	vec_each(row, &ledger->rows)
		row_samples_free(&row->samples);
	ledger->target = ledger->windows = (struct target_samples){ 0 };
}
