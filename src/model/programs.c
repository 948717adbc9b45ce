#include "model/programs.h"

#include "base/text.h"

const struct program_facts programs[PROGRAM_COUNT] = {
	[PROGRAM_FIO] = { "fio", NAMES("fio") },
	[PROGRAM_GLIBC] = { "glibc", NAMES("libc.so.6", "libc-2.*.so") },
	[PROGRAM_GO] = { "Go" },
	[PROGRAM_JEMALLOC] = { "jemalloc", NAMES("libjemalloc.so*") },
	[PROGRAM_JVM] = { "JVM", NAMES("libjvm.so") },
	[PROGRAM_LIBUV] = { "libuv", NAMES("libuv.so*", "libnode.so*", "node") },
	[PROGRAM_MARIADB] = { "MariaDB", NAMES("mariadbd") },
	[PROGRAM_NGINX] = { "nginx", NAMES("nginx") },
	[PROGRAM_OPENBLAS] = { "OpenBLAS", NAMES("lib*openblas*.so*") },
	[PROGRAM_POSTGRESQL] = { "PostgreSQL", NAMES("postgres") },
	[PROGRAM_PYTHON] = { "Python", NAMES("python3", "python3.[0-9]*", "libpython3*.so*") },
	[PROGRAM_SQLITE] = { "SQLite", NAMES("libsqlite3.so*", "sqlite3") },
};

enum program program_of_file(const char *name)
{
	for (int program = 0; program < PROGRAM_COUNT; program++)
		if (programs[program].files && names_match(programs[program].files, name))
			return program;
	return PROGRAM_NONE;
}
