#include "system/target/tree.h"

#include <glob.h>
#include <unistd.h>

#include "base/clock.h"
#include "system/target/proc_stat.h"

static bool holds(const struct tree *tree, pid_t id)
{
	vec_each(known, &tree->ids)
		if (*known == id)
			return true;
	return false;
}

static void add_descendants(struct tree *tree)
{
	glob_t all;

	if (glob("/proc/[0-9]*", 0, NULL, &all))
		return;
	for (size_t before = 0; before != tree->ids.len;) {
		before = tree->ids.len;
		for (size_t i = 0; i < all.gl_pathc; i++) {
			pid_t id = (pid_t)strtol(all.gl_pathv[i] + sizeof("/proc"), NULL, 10);
			struct proc_stat stat;

			if (id != getpid() && !holds(tree, id) &&
			    !proc_stat_read(id, false, &stat) &&
			    (!stat.zombie || stat.threads > 1) && holds(tree, stat.parent))
				*vec_push(&tree->ids) = id;
		}
	}
	globfree(&all);
}

void tree_find(struct tree *tree, const struct target_spec *target)
{
	*tree = (struct tree){ .thread = target->kind == TARGET_THREAD };
	vec_each(id, &target->ids)
		*vec_push(&tree->ids) = *id;
	if (target->kind == TARGET_PROCESSES && !target->no_children)
		add_descendants(tree);
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->ids);
}

struct cpu_times tree_times(const struct tree *tree)
{
	double tick_ns = (double)NS_PER_S / (double)sysconf(_SC_CLK_TCK);
	struct cpu_times times = { 0 };

	vec_each(id, &tree->ids) {
		struct proc_stat stat;

		if (proc_stat_read(*id, tree->thread, &stat))
			continue;
		times.user_ns += tick_ns * (double)(stat.user_ticks +
						    (tree->thread ? 0 : stat.children_user_ticks));
		times.system_ns +=
			tick_ns * (double)(stat.system_ticks +
					   (tree->thread ? 0 : stat.children_system_ticks));
	}
	return times;
}
