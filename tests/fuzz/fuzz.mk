# make fuzz         fuzz each target in turn, for FUZZ_SECONDS; FUZZ_TARGETS='NAME...' picks some
# make fuzz-replay  run each target on its files in inputs/; a part of `make unit`
# make fuzz-check   build and start one fuzzer without rebuilding src/; a part of `tools/test lint`
#
# A target is tests/fuzz/fuzz_NAME.c. tests/README.md has more.

FUZZ_SECONDS ?= 60
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_TARGETS ?= $(FUZZ_NAMES)
FUZZ_DIR := $(BUILD)/fuzz
FUZZED_SRCS := $(filter-out src/cli/main.c,$(SRCS))

# gcc leaves it out of -fsanitize=undefined, and a replay must fail where the fuzzer did.
SANITIZE += -fsanitize=float-cast-overflow

# ---- Replaying, with the objects of the unit tests ----

REPLAYS := $(FUZZ_NAMES:%=$(FUZZ_DIR)/replay/%)

.PHONY: fuzz-replay
unit: | fuzz-replay
fuzz-replay: $(REPLAYS)
	$(Q)status=0; for name in $(FUZZ_NAMES); do \
		$(FUZZ_DIR)/replay/$$name tests/fuzz/inputs/$$name/* || status=1; done; exit $$status

$(REPLAYS): $(FUZZ_DIR)/replay/%: $(addprefix $(BUILD)/san/,tests/fuzz/fuzz_%.o \
		tests/fuzz/support.o tests/fuzz/replay.o all.a)
	$(call making,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

# ---- Fuzzing, with objects that clang has instrumented ----

FUZZERS := $(FUZZ_NAMES:%=$(FUZZ_DIR)/bin/%)
FUZZ_FLAGS := -timeout=5 -rss_limit_mb=1024 -malloc_limit_mb=64 -max_len=16384 \
	      -dict=tests/fuzz/words.dict

$(FUZZ_DIR)/obj/%.o: %.c Makefile tests/fuzz/fuzz.mk | libraries
	$(call making,CC,$< (for fuzzing))
	$(Q)$(CLANG) $(OUR_CPPFLAGS) $(CPPFLAGS) -std=gnu11 -O1 -g $(SANITIZE) \
		-fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZED_SRCS:%.c=$(FUZZ_DIR)/obj/%.o): | $(GENERATED)

$(FUZZ_DIR)/all.a: $(FUZZED_SRCS:%.c=$(FUZZ_DIR)/obj/%.o)
$(FUZZERS): $(FUZZ_DIR)/bin/%: $(addprefix $(FUZZ_DIR)/,obj/tests/fuzz/fuzz_%.o \
		obj/tests/fuzz/support.o all.a)
$(FUZZERS) $(FUZZ_DIR)/check:
	$(call making,LINK,$@)
	$(Q)$(CLANG) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

# libFuzzer adds to the first folder that it is given, and only reads the second.
.PHONY: fuzz fuzz-check
fuzz: $(FUZZ_TARGETS:%=$(FUZZ_DIR)/bin/%)
	$(Q)status=0; for name in $(FUZZ_TARGETS); do \
		log=$(FUZZ_DIR)/$$name.log; \
		mkdir -p $(FUZZ_DIR)/corpus/$$name $(FUZZ_DIR)/findings; \
		$(FUZZ_DIR)/bin/$$name $(FUZZ_FLAGS) -max_total_time=$(FUZZ_SECONDS) \
			-artifact_prefix=$(FUZZ_DIR)/findings/$$name- \
			$(FUZZ_DIR)/corpus/$$name tests/fuzz/inputs/$$name > $$log 2>&1 && \
			echo "$$name: $$(tail -n 1 $$log)" || { tail -n 60 $$log; status=1; }; \
	done; exit $$status

fuzz-check: $(FUZZ_DIR)/check
	$(Q)$< $(FUZZ_FLAGS) -seed=1 -runs=50 -artifact_prefix=$<- > $<.log 2>&1 || \
		{ cat $<.log; false; }

$(FUZZ_DIR)/check: $(addprefix $(FUZZ_DIR)/obj/tests/fuzz/,fuzz_result.o support.o) \
		$(FUZZED_SRCS:%.c=$(BUILD)/obj/%.o)

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(wildcard tests/fuzz/*.c))
.SECONDARY: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/fuzz/*.c))

-include $(call find,$(FUZZ_DIR)/obj,*.d)
