/* What protoc-c makes of pprof.proto. */
#include "pprof.pb-c.c" // NOLINT(bugprone-suspicious-include)
