/* The programs and libraries that advice has a setting for. */
#pragma once

enum program {
	PROGRAM_NONE,
	PROGRAM_FIO,
	PROGRAM_GLIBC,
	PROGRAM_GO,
	PROGRAM_JEMALLOC,
	PROGRAM_JVM,
	PROGRAM_LIBUV,
	PROGRAM_MARIADB,
	PROGRAM_NGINX,
	PROGRAM_OPENBLAS,
	PROGRAM_POSTGRESQL,
	PROGRAM_PYTHON,
	PROGRAM_SQLITE,
	PROGRAM_COUNT
};

struct program_facts {
	const char *name;
	const char *const *files; /* patterns for the last name of a path; NULL for Go */
};

extern const struct program_facts programs[PROGRAM_COUNT];

/* The program whose file has this name, without its folder. */
enum program program_of_file(const char *name);
