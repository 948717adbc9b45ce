#include "model/machine.h"

void machine_copy(struct machine *to, const struct machine *from)
{
	*to = (struct machine){
		.kernel = xstrdup_or_null(from->kernel),
		.cpu = xstrdup_or_null(from->cpu),
		.clocksource = xstrdup_or_null(from->clocksource),
	};
	vec_each(mitigation, &from->mitigations) {
		struct mitigation *copy = vec_push(&to->mitigations);

		copy->name = xstrdup(mitigation->name);
		copy->status = xstrdup_or_null(mitigation->status);
	}
}

void machine_free(struct machine *machine)
{
	free(machine->kernel);
	free(machine->cpu);
	free(machine->clocksource);
	vec_each(mitigation, &machine->mitigations) {
		free(mitigation->name);
		free(mitigation->status);
	}
	vec_free(&machine->mitigations);
	*machine = (struct machine){ 0 };
}
