/* Sleeps in a function whose rule for unwinding takes libdw gigabytes. */
#include <time.h>

static __attribute__((noipa)) void nap(void)
{
	nanosleep(&(struct timespec){ 0, 20000000 }, NULL);
	__asm__ volatile("");
}

static __attribute__((noipa)) void bomb(void)
{
	__asm__ volatile(".cfi_undefined 65535\n.rept 4000\n.cfi_remember_state\n.endr");
	nap();
	__asm__ volatile("");
}

int main(void)
{
	for (;;)
		bomb();
}
