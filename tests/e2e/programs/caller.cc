// Makes calls from a library, and from generated code that it names as a JIT compiler would.
#include <cstdio>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

extern "C" int exported(int times);

static const int times = 150000;

int main()
{
	// push %rbp; mov %rsp,%rbp; mov $104,%eax (getgid); syscall; pop %rbp; ret
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xb8, 104, 0,
					      0,    0,	  0x0f, 0x05, 0x5d, 0xc3 };
	void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(page, code, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %zx <script>;jitted 12\n", (unsigned long)page, sizeof(code));
	fclose(map);
	for (int i = 0; i < times; i++)
		((void (*)())page)();
	usleep(200000);
	unlink(path);
	return exported(times);
}
