/* Which instructions of arm64 store. The encodings are those of Arm's manual, section C4. */
#include <string.h>

#include "model/faults.h"

struct encoding {
	uint32_t mask;
	uint32_t bits;
	bool stores;
};

/* The first match holds. */
static const struct encoding encodings[] = {
	{ 0xffffffe0, 0xd50b7420, true },  /* dc zva */
	{ 0x3fa07c00, 0x08a07c00, true },  /* cas */
	{ 0x3ffffc00, 0x38bfc000, false }, /* ldapr */
	{ 0x3f200c00, 0x38200000, true },  /* an atomic operation */
	{ 0x3b000000, 0x18000000, false }, /* a load of a literal */
	{ 0x3e800000, 0x38800000, false }, /* a load that extends the sign */
	{ 0x0a400000, 0x08000000, true },  /* any other load or store, with its L bit clear */
};

bool instruction_stores(const unsigned char *bytes, bool is_at_destination UNUSED)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	for (const struct encoding *one = encodings; one < encodings + ARRAY_SIZE(encodings); one++)
		if ((word & one->mask) == one->bits)
			return one->stores;
	return false;
}
