#include "model/figures.h"

long double figure_value(const struct figure_field *field, const void *row, bool is_counted)
{
	if ((field->applies && !FIELD_OF(bool, row, field->applies)) ||
	    (!is_counted && field->type <= FIGURE_MARGIN))
		return NAN;
	if (field->type == FIGURE_COUNT)
		return FIELD_OF(uint64_t, row, field->offset);
	return FIELD_OF(double, row, field->offset);
}

int figure_decimals(const struct figure_field *field)
{
	return field->type == FIGURE_MEAN ? 2 : 0;
}

void figures_add(const struct figure_field *table, void *whole, const void *part)
{
	for_each_figure(field, table) {
		size_t at = field->offset;

		if (field->applies)
			FIELD_OF(bool, whole, field->applies) |=
				FIELD_OF(bool, part, field->applies);
		if (field->type == FIGURE_COUNT)
			FIELD_OF(uint64_t, whole, at) += FIELD_OF(uint64_t, part, at);
		else if (field->type != FIGURE_MEAN)
			FIELD_OF(double, whole, at) =
				sum_known(FIELD_OF(double, whole, at), FIELD_OF(double, part, at));
	}
}
