/* A 32-bit program. It has no C library, so that building it needs no multilib packages. */

enum {
	IA32_EXIT = 1,
	IA32_WRITE = 4,
	IA32_GETPPID = 64,
	IA32_EBADF = 9
};

static int call(int number, int first)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(0), "d"(0) : "memory");
	return number;
}

void _start(void)
{
	int wrong = 0;

	for (int i = 0; i < 400; i++)
		wrong |= call(IA32_GETPPID, 0) <= 0;
	for (int i = 0; i < 6; i++)
		wrong |= call(IA32_WRITE, -1) != -IA32_EBADF;
	call(IA32_EXIT, wrong);
}
