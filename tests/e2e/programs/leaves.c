/* Calls from a function of the C library that sets up no frame, and from one that does. */
#include <unistd.h>

#define KEPT __attribute__((noipa))

static KEPT void inner(void)
{
	for (int i = 0; i < 100000; i++)
		getppid();
	usleep(20000);
	__asm__ volatile(""); /* no tail call */
}

static KEPT void outer(void)
{
	inner();
	__asm__ volatile("");
}

int main(void)
{
	outer();
	return 0;
}
