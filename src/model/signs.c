#include "model/signs.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define LEADING_SHARE 0.1

void signs_add(sign_list *signs, const struct sign *sign)
{
	struct sign *copy = vec_push(signs);

	*copy = *sign;
	copy->kind = xstrdup(sign->kind);
	copy->name = xstrdup_or_null(sign->name);
}

void signs_add_all(sign_list *signs, const sign_list *more)
{
	vec_each(sign, more)
		signs_add(signs, sign);
}

static double size_of(const struct sign *sign)
{
	return sign->ns ?: sign->count;
}

static int compare_keys(const void *left, const void *right)
{
	const struct sign *a = left, *b = right;
	int order = strcmp(a->kind, b->kind) ?: strcmp(a->syscall, b->syscall);

	order = order ?: COMPARE(a->is_outsider, b->is_outsider);
	return order ?: strcmp(a->name ?: "", b->name ?: "");
}

static int compare_sizes(const void *left, const void *right)
{
	const struct sign *a = left, *b = right;
	int order = strcmp(a->kind, b->kind) ?: COMPARE(round(size_of(b)), round(size_of(a)));

	return order ?: compare_keys(a, b);
}

static void add_figures(struct sign *sum, const struct sign *sign)
{
	sum->count += sign->count;
	sum->ns += sign->ns;
	sum->amount += sign->amount;
}

static void add_up(sign_list *signs)
{
	size_t kept = 0;

	vec_sort(signs, compare_keys);
	vec_each(sign, signs) {
		if (!kept || compare_keys(sign, &signs->at[kept - 1])) {
			signs->at[kept++] = *sign;
			continue;
		}
		add_figures(&signs->at[kept - 1], sign);
		free(sign->kind);
		free(sign->name);
	}
	signs->len = kept;
	vec_sort(signs, compare_sizes);
}

void signs_rank(sign_list *signs, size_t most)
{
	size_t names = 0;

	add_up(signs);
	vec_each(sign, signs) {
		if (sign > signs->at && strcmp(sign->kind, sign[-1].kind))
			names = 0;
		if (sign->name && ++names > most) {
			free(sign->name);
			sign->name = NULL;
		}
	}
	add_up(signs);
}

static bool is_of(const struct sign *sign, const char *kind, const char *const *calls)
{
	return !strcmp(sign->kind, kind) && (!calls || names_have(calls, sign->syscall));
}

struct sign signs_sum(const sign_list *signs, const char *kind, const char *const *calls)
{
	struct sign sum = { 0 };

	vec_each(sign, signs)
		if (is_of(sign, kind, calls))
			add_figures(&sum, sign);
	return sum;
}

const struct sign *signs_leader(const sign_list *signs, const char *kind, const char *const *calls,
				double *share)
{
	struct sign all = signs_sum(signs, kind, calls);
	const struct sign *leader = NULL;
	double size = 0;

	vec_each(sign, signs) {
		if (!is_of(sign, kind, calls) || !sign->name)
			continue;
		leader = leader ?: sign;
		size += strcmp(sign->name, leader->name) ? 0 : size_of(sign);
	}
	if (share)
		*share = size / fmax(1, size_of(&all));
	return size >= LEADING_SHARE * size_of(&all) ? leader : NULL;
}

void signs_free(sign_list *signs)
{
	vec_each(sign, signs) {
		free(sign->kind);
		free(sign->name);
	}
	vec_free(signs);
}
