#include "model/census.h"

#include <string.h>

static int compare_keys(const struct sighting *a, const struct sighting *b)
{
	return COMPARE(a->row, b->row) ?: COMPARE(a->lane, b->lane) ?: COMPARE(a->absence, b->absence);
}

static struct sighting *find_or_add(struct census_evidence *census, const struct sighting *key)
{
	__auto_type list = &census->sightings;
	size_t place = 0;

	for (size_t end = list->len; place < end;) {
		size_t middle = (place + end) / 2;

		if (compare_keys(&list->at[middle], key) < 0)
			place = middle + 1;
		else
			end = middle;
	}
	if (place == list->len || compare_keys(&list->at[place], key)) {
		(void)vec_push(list);
		memmove(list->at + place + 1, list->at + place,
			(list->len - 1 - place) * sizeof(*list->at));
		list->at[place] = (struct sighting){ key->row, key->lane, key->absence };
	}
	return &list->at[place];
}

void census_add_certain(struct census_evidence *census, struct sighting key, double ns)
{
	find_or_add(census, &key)->certain_ns += ns;
}

void census_add_met(struct census_evidence *census, struct sighting key, double ns)
{
	struct pool *pool = &census->pools[key.lane][pool_of(key.absence)];

	find_or_add(census, &key)->met_ns += ns;
	pool->met_ns += ns;
	pool->met_squares += ns * ns;
}

void census_add_glimpse(struct census_evidence *census, const struct glimpsed *parts, size_t count)
{
	double totals_ns[LANE_COUNT][POOL_COUNT] = { 0 };

	for (const struct glimpsed *part = parts; part < parts + count; part++)
		totals_ns[part->key.lane][pool_of(part->key.absence)] += part->ns;
	for (const struct glimpsed *part = parts; part < parts + count; part++)
		measure_add(&find_or_add(census, &part->key)->glimpsed, part->ns,
			    totals_ns[part->key.lane][pool_of(part->key.absence)]);
	for (int lane = 0; lane < LANE_COUNT; lane++)
		for (int pool = 0; pool < POOL_COUNT; pool++)
			measure_add(&census->pools[lane][pool].glimpsed, totals_ns[lane][pool], 0);
}
