// Built as a shared library, and then stripped: only its debug file names `hidden`.
#include <sys/syscall.h>
#include <unistd.h>

namespace shop
{
struct Till {
	static void hidden(int times);
};

__attribute__((noinline, visibility("hidden"))) void Till::hidden(int times)
{
	while (times--)
		syscall(SYS_getuid);
}
} // namespace shop

extern "C" int exported(int times)
{
	shop::Till::hidden(times);
	return 0;
}
