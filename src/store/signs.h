/* A result's `signs`, saved and read. */
#pragma once

#include "model/signs.h"
#include "store/reader.h"

void put_signs(json_object *root, const sign_list *signs);
void read_signs(struct reader *reader, json_object *root, sign_list *signs);
void limit_signs(struct reader *reader, const sign_list *signs);
