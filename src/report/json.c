#include "report/answer.h"
#include "report/format.h"
#include "store/save.h"

void report_json(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	CLEANUP(text_list_free) text_list answer = report_answer(result);

	store_save(out, result, &answer, &notes, style->interval ? STORE_ONE_LINE : STORE_PRETTY);
}

void report_sheet_json(FILE *out, const struct sheet *sheet, const struct report_style *style)
{
	store_save_sheet(out, sheet, style->interval ? STORE_ONE_LINE : STORE_PRETTY);
}
