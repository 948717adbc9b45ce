/* A 32-bit Arm program. It has no C library, so that building it needs no more packages. */

enum {
	ARM32_EXIT = 1,
	ARM32_WRITE = 4,
	ARM32_GETPPID = 64, /* write in the 64-bit table */
	ARM32_SET_TLS = 0xf0005,
	ARM32_EBADF = 9
};

static int call(int number, int first)
{
	register int r0 __asm__("r0") = first, r1 __asm__("r1") = 0, r2 __asm__("r2") = 0;
	register int r7 __asm__("r7") = number;

	__asm__ volatile("svc #0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
	return r0;
}

void _start(void)
{
	int wrong = call(ARM32_SET_TLS, 0);

	for (int i = 0; i < 400; i++)
		wrong |= call(ARM32_GETPPID, 0) <= 0;
	for (int i = 0; i < 6; i++)
		wrong |= call(ARM32_WRITE, -1) != -ARM32_EBADF;
	call(ARM32_EXIT, wrong);
}
