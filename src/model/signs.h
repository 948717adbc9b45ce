/* The evidence for advice that no row holds. src/analysis/advice/README.md lists the kinds. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "model/syscalls.h"

/* Other kinds are the names of patterns, of what stalls wait for, and of causes. */
#define SIGN_INSPECTED "inspected"
#define SIGN_RUNS "runs"
#define SIGN_SLOW_NAME "slow_name"
#define SIGN_OVERFLOW "accept_overflow"
#define SIGN_QUOTA "quota" /* its amount is in thousandths of a CPU */
#define SIGN_WOKEN_IN_VAIN "woken_in_vain"

#define LISTED_SIGN_NAMES 8 /* of one kind; the rest are added up without their names */

/* It owns its texts. */
struct sign {
	char *kind;
	char syscall[SYSCALL_NAME_SIZE]; /* empty for none */
	char *name;			 /* of a file, a program or a task; may be NULL */
	bool is_outsider;		 /* the task is none of the target's */
	double count;
	double ns;
	double amount; /* a sum over `count`, of what its kind says */
};

typedef VEC(struct sign) sign_list;

/* Appends a copy, after which the list needs signs_rank(). */
void signs_add(sign_list *signs, const struct sign *sign);
void signs_add_all(sign_list *signs, const sign_list *more);

/* Adds up equal signs, orders those of a kind with the largest first, and keeps `most` names of
 * each. */
void signs_rank(sign_list *signs, size_t most);

/* The figures of one kind, in these calls, or for NULL in any. It has no texts. */
struct sign signs_sum(const sign_list *signs, const char *kind, const char *const *calls);

/* Of those, the name with the largest share, or NULL if none has a tenth. `share` may be NULL. */
const struct sign *signs_leader(const sign_list *signs, const char *kind, const char *const *calls,
				double *share);

void signs_free(sign_list *signs);
