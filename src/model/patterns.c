#include "model/patterns.h"

#include <string.h>

#include "base/text.h"

const char *const pattern_names[PATTERN_COUNT] = {
	[PATTERN_FAILED] = "failed",	     [PATTERN_REOPENED] = "reopened",
	[PATTERN_REMAPPED] = "remapped",     [PATTERN_BULK_READ] = "bulk_read",
	[PATTERN_FORWARDED] = "forwarded",   [PATTERN_RECEIVED] = "received",
	[PATTERN_LOGGED] = "logged",	     [PATTERN_SYNCED] = "synced",
	[PATTERN_RESTATTED] = "restatted",   [PATTERN_FILE_REMAPPED] = "file_remapped",
	[PATTERN_GIVEN_BACK] = "given_back", [PATTERN_SCANNED] = "scanned",
};

const char *const guard_names[GUARD_COUNT] = {
	[GUARD_SECCOMP] = "seccomp",
	[GUARD_AUDIT] = "audit",
	[GUARD_MODULE] = "security_module",
};

static const char *const *const calls_by_use[USE_COUNT] = {
	[USE_OPEN] = NAMES("open", "openat", "openat2"),
	[USE_MAP] = NAMES("mmap"),
	[USE_SYNC] = NAMES("fsync", "fdatasync"),
	[USE_EXAMINE] =
		NAMES("stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2"),
	[USE_ADVISE] = NAMES("madvise"),
	[USE_BREAK] = NAMES("brk"),
	[USE_POLL] = NAMES("poll", "ppoll"),
	[USE_SELECT] = NAMES("select", "pselect6"),
	[USE_ACCEPT] = NAMES("accept", "accept4"),
	[USE_READ] = NAMES("read", "pread64", "recvfrom"),
	[USE_READ_VECTOR] = NAMES("readv", "recvmsg"),
	[USE_WRITE] = NAMES("write", "pwrite64", "sendto"),
	[USE_WRITE_VECTOR] = NAMES("writev", "pwritev", "pwritev2"),
	[USE_WRITE_MESSAGE] = NAMES("sendmsg"),
};

enum pattern pattern_named(const char *name)
{
	enum pattern pattern = 0;

	while (pattern < PATTERN_COUNT - 1 && strcmp(pattern_names[pattern], name))
		pattern++;
	return pattern;
}

enum call_use call_use(const char *syscall)
{
	for (int use = USE_NONE + 1; use < USE_COUNT; use++)
		if (names_have(calls_by_use[use], syscall))
			return use;
	return USE_NONE;
}

/*
 * A security module's hooks run even for a program that it does not confine, and no change of
 * policy saves that. So only the functions that consult a policy count, in the order SELinux,
 * AppArmor, Landlock, Smack, TOMOYO and IMA.
 */
static const char *const *const functions_by_guard[GUARD_COUNT] = {
	[GUARD_SECCOMP] = NAMES("*seccomp*", "*secure_computing*"),
	[GUARD_AUDIT] = NAMES("*audit_*"),
	[GUARD_MODULE] = NAMES(
		"avc_*", "*_has_perm*", "security_compute_*", "aa_path_*", "aa_dfa_*",
		"aa_profile_*", "landlock_*", "is_access_to_paths_allowed*", "check_access_path*",
		"smk_*", "tomoyo_check_acl*", "tomoyo_realpath_*", "ima_collect_measurement*"),
};

enum guard guard_of_function(const char *function)
{
	for (int guard = 0; function && guard < GUARD_COUNT; guard++)
		if (names_match(functions_by_guard[guard], function))
			return guard;
	return GUARD_NONE;
}
