# make            build/syscall-split, and its man page if scdoc is there
# make install    both and the bash completion, under DESTDIR and PREFIX; or make uninstall
# make static     build/syscall-split-x86_64 or -aarch64, which needs no library; also with ARCH=arm64
# make image      build/syscall-split-x86_64.oci.tar, an OCI archive of that file; also with ARCH=arm64
# make deb        Debian packages of the tool and of the module, in build/
# make unit       build and run the unit tests, under ASan and UBSan
# make recorder   build/recorder, a syscall-split that also writes evidence for tests/replay/
# make workloads  the programs that the end-to-end tests and the benchmarks trace
# make kmod       build/kmod/syscall_split.ko, for the running kernel or for KDIR=HEADERS
# make format     rewrite the C sources with clang-format
# make clean
#
# V=1 shows the commands, and BUILD=DIR builds elsewhere. tools/setup installs what is needed.

BUILD ?= build
CFLAGS ?= -O2 -g
WERROR ?= -Werror

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

CLANG ?= clang
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
LLVM_STRIP ?= llvm-strip
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
SCDOC ?= scdoc
# Debian keeps bpftool in /usr/sbin, which is not on a user's PATH.
ifndef BPFTOOL
BPFTOOL := $(or $(shell PATH="$$PATH:/usr/sbin:/sbin"; command -v bpftool),bpftool)
endif

# -r turns the built-in rules off. Its long name has an s, which would be taken for `make -s` below.
MAKEFLAGS += -r
.DELETE_ON_ERROR:

ifeq ($(V),1)
Q :=
say = @:
else ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),) # make -s
Q := @
say = @:
else
Q := @
say = @printf '  %-6s %s\n' '$(1)' '$(2)'
endif

# Starts the recipe of a file: says what it does, and makes the file's folder.
making = $(call say,$(1),$(2)); mkdir -p $(@D)

# ---- Sources ----

# The changelog's first line is the only place that holds the version.
VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)

find = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))

# The kernel's name for the compiler's target. Only that folder of src/arch/ is built.
CC_MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
PROCESSOR := $(patsubst aarch64,arm64,$(CC_MACHINE:x86_64=x86))

PORTABLE_SRCS := $(filter-out src/arch/%,$(call find,src,*.c))
SRCS := $(PORTABLE_SRCS) $(call find,src/arch/$(PROCESSOR),*.c)
BPF_SRCS := $(wildcard bpf/*.bpf.c)
UNIT_SRCS := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT_SRCS := $(filter-out $(UNIT_SRCS),$(wildcard tests/unit/*.c)) tests/replay/evidence_file.c
# A workload is either tests/workloads/NAME.c or all of tests/workloads/NAME/.
FOREIGN_WORKLOAD := tests/workloads/$(if $(filter x86,$(PROCESSOR)),arm32,ia32)_calls.c
WORKLOAD_SRCS := $(filter-out %.bpf.c $(FOREIGN_WORKLOAD),$(call find,tests/workloads,*.c))
WORKLOAD_BPF_SRCS := $(call find,tests/workloads,*.bpf.c)
WORKLOAD_NAMES := $(sort $(foreach s,$(WORKLOAD_SRCS),$(basename $(word 3,$(subst /, ,$(s))))))
FORMATTED := $(wildcard vmlinux.h) $(call find,bpf kmod src tests,*.[ch])

OBJS := $(SRCS:%.c=$(BUILD)/obj/%.o)
BPF_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(BPF_SRCS) $(WORKLOAD_BPF_SRCS))
SKELS := $(BPF_SRCS:bpf/%.bpf.c=$(BUILD)/skel/%.skel.h)
EMBEDDED := $(call find,src,*.css) $(call find,src,*.js) $(if $(filter x86,$(PROCESSOR)),$(BUILD)/gate32)
EMBEDS := $(patsubst %,$(BUILD)/skel/%.embed.h,$(notdir $(EMBEDDED)))
GENERATED := $(SKELS) $(BUILD)/skel/lean.checked $(BUILD)/skel/version.h $(EMBEDS) \
	     $(BUILD)/skel/pprof.pb-c.h
SAN_OBJS := $(patsubst %.c,$(BUILD)/san/%.o,$(filter-out src/cli/main.c,$(SRCS)))
UNIT_SUPPORT_OBJS := $(UNIT_SUPPORT_SRCS:%.c=$(BUILD)/san/%.o)
UNITS := $(UNIT_SRCS:tests/unit/%.c=$(BUILD)/unit/%)
WORKLOAD_OBJS := $(WORKLOAD_SRCS:%.c=$(BUILD)/obj/%.o)
WORKLOADS := $(WORKLOAD_NAMES:%=$(BUILD)/workloads/%)

# ---- Flags ----

PACKAGES := libbpf json-c smartcols libseccomp libcap zlib libdw libelf liblzma liburing ncursesw \
	    libprotobuf-c libevent_extra libevent_core
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm -pthread

# -iquote keeps our "bpf/shared.h" apart from libbpf's <bpf/libbpf.h>.
OUR_CPPFLAGS := -D_GNU_SOURCE -iquote src -iquote . -iquote $(BUILD)/skel $(PACKAGE_CFLAGS)
# Tables leave out trailing fields that are 0, which clang would warn of.
OUR_CFLAGS := -std=gnu11 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) -pthread
COMPILE = $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) -MMD -MP -c
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -D__TARGET_ARCH_$(PROCESSOR) -iquote . \
	     $(PACKAGE_CFLAGS)

# A change in any of these rebuilds everything.
SETTINGS := $(strip $(foreach v,CC CPPFLAGS CFLAGS LDFLAGS LDLIBS WERROR CLANG,$(v)=$($(v))))

# ---- The program ----

HAVE_SCDOC := $(shell command -v $(SCDOC))

.PHONY: all libraries FORCE
all: $(BUILD)/syscall-split $(if $(HAVE_SCDOC),$(BUILD)/syscall-split.1)

ifneq ($(SETTINGS),$(shell cat $(BUILD)/settings 2>/dev/null))
$(BUILD)/settings: FORCE
endif
$(BUILD)/settings:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' > $@

libraries:
	@$(PKG_CONFIG) --exists $(PACKAGES) || \
		{ echo 'Needs pkg-config and $(PACKAGES): run `sudo tools/setup`' >&2; exit 1; }

$(BUILD)/syscall-split: $(OBJS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/obj/%.o: %.c Makefile $(BUILD)/settings | libraries
	$(call making,CC,$<)
	$(Q)$(COMPILE) -o $@ $<

# Stripping DWARF leaves the BTF, which is all that CO-RE needs.
$(BPF_OBJS): $(BUILD)/obj/%.o: %.c Makefile $(BUILD)/settings | libraries
	$(call making,BPF,$<)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
	$(Q)$(LLVM_STRIP) -g $@

$(foreach o,$(BPF_OBJS),$(eval $(BUILD)/skel/$(notdir $(o:.bpf.o=.skel.h)): $(o)))
$(BUILD)/skel/%.skel.h:
	$(call making,SKEL,$@)
	$(Q)$(BPFTOOL) gen skeleton $< > $@

# The loader opens the lean object through the other's skeleton, so their variables must lie alike.
variables = $$(sed -n '/__\(bss\|rodata\) {/,/} \*/{s/\(lean\|trace\)_bpf//;p}' $(1))
$(BUILD)/skel/lean.checked: $(BUILD)/skel/lean.skel.h $(BUILD)/skel/trace.skel.h
	$(Q)test "$(call variables,$<)" = "$(call variables,$(lastword $^))" && touch $@

# Embeds a file: flame.js.embed.h defines flame_js[], which holds its bytes and then a zero.
$(foreach f,$(EMBEDDED),$(eval $(BUILD)/skel/$(notdir $(f)).embed.h: $(f)))
$(EMBEDS):
	$(call making,EMBED,$<)
	$(Q){ echo 'static const char $(subst .,_,$(<F))[] ='; \
		od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/'; echo ';'; } > $@

# `bench gates` carries a 32-bit program inside it. With no library, it needs no multilib.
$(BUILD)/gate32: src/arch/x86/gate32.S src/arch/x86/gate32.h $(BUILD)/settings
	$(call say,AS,$<)
	$(Q)$(CC) -m32 -static -nostdlib -s -iquote src -o $@ $<

# It also writes pprof.pb-c.c, which src/report/pprof_messages.c includes.
$(BUILD)/skel/pprof.pb-c.h: src/report/pprof.proto
	$(call making,PROTOC,$<)
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/skel/version.h: debian/changelog
	@mkdir -p $(@D)
	$(Q)echo '#define VERSION "$(VERSION)"' > $@

# -MMD learns of a generated header only after a first build.
$(OBJS) $(SAN_OBJS): | $(GENERATED)

# ---- One file that needs no library ----

ARCH ?= $(PROCESSOR)
STATIC_MACHINE := $(patsubst arm64,aarch64,$(ARCH:x86=x86_64))
STATIC_BUILD := $(BUILD)/static-$(STATIC_MACHINE)
ARM64_ROOT ?= /var/cache/syscall-split/arm64
# It holds libsmartcols.a, which Debian does not ship.
STATIC_LIBDIR ?= /var/cache/syscall-split/static/$(STATIC_MACHINE)

STATIC_LDFLAGS = -static -L$(STATIC_LIBDIR) $(LDFLAGS)
STATIC_LDLIBS = -lelf -lz -lbz2 $(LDLIBS)

ifneq ($(STATIC_MACHINE),$(CC_MACHINE))
CROSS := $(STATIC_MACHINE)-linux-gnu-
CROSS_SETTINGS := CC='$(CROSS)gcc --sysroot=$(ARM64_ROOT)' PKG_CONFIG='env \
	PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig $(PKG_CONFIG)'
endif

# The guests also ask for `workloads`, in STATIC_ALSO.
.PHONY: static
static: $(if $(CROSS),,$(OBJS))
	@test -z '$(CROSS)' || test $(STATIC_MACHINE) = aarch64 || \
		{ echo 'Cannot build for ARCH=$(ARCH) here: give arm64, or no ARCH' >&2; exit 1; }
	@test -e '$(STATIC_LIBDIR)/libsmartcols.a' || { echo 'Needs static libraries:' \
		'run `sudo tools/setup $(if $(CROSS),arm64,static)`' >&2; exit 1; }
ifdef CROSS
	$(Q)$(MAKE) --no-print-directory $(CROSS_SETTINGS) BUILD='$(STATIC_BUILD)' \
		LDFLAGS='$(STATIC_LDFLAGS)' LDLIBS='$(STATIC_LDLIBS)' \
		$(STATIC_BUILD)/syscall-split $(STATIC_ALSO)
else
	$(call making,LINK,$(STATIC_BUILD)/syscall-split) $(STATIC_BUILD)
	$(Q)$(CC) $(CFLAGS) $(STATIC_LDFLAGS) -o $(STATIC_BUILD)/syscall-split $(OBJS) $(LIBS) $(STATIC_LDLIBS)
endif
	$(call say,STRIP,$(BUILD)/syscall-split-$(STATIC_MACHINE))
	$(Q)$(CROSS)strip -g -o $(BUILD)/syscall-split-$(STATIC_MACHINE) $(STATIC_BUILD)/syscall-split

.PHONY: image
image: static
	$(call say,IMAGE,$(BUILD)/syscall-split-$(STATIC_MACHINE).oci.tar)
	$(Q)python3 -B tools/image.py $(BUILD)/syscall-split-$(STATIC_MACHINE) $(VERSION)

# ---- Installing ----

$(BUILD)/syscall-split.1: docs/syscall-split.1.scd debian/changelog
	$(if $(HAVE_SCDOC),,$(error The man page needs scdoc: run `sudo tools/setup`))
	$(call making,MAN,$@)
	$(Q)sed 's/@VERSION@/$(VERSION)/' $< | $(SCDOC) > $@

INSTALLED_PROGRAM = $(DESTDIR)$(BINDIR)/syscall-split
INSTALLED_PAGE = $(DESTDIR)$(MANDIR)/man1/syscall-split.1
INSTALLED_COMPLETION = $(DESTDIR)$(COMPLETIONDIR)/syscall-split

.PHONY: install uninstall deb
install: $(BUILD)/syscall-split $(BUILD)/syscall-split.1
	$(call say,COPY,$(INSTALLED_PROGRAM))
	$(Q)install -D -m 755 $(BUILD)/syscall-split '$(INSTALLED_PROGRAM)'
	$(call say,COPY,$(INSTALLED_PAGE))
	$(Q)install -D -m 644 $(BUILD)/syscall-split.1 '$(INSTALLED_PAGE)'
	$(call say,COPY,$(INSTALLED_COMPLETION))
	$(Q)install -D -m 644 completion/syscall-split.bash '$(INSTALLED_COMPLETION)'

uninstall:
	$(Q)rm -fv '$(INSTALLED_PROGRAM)' '$(INSTALLED_PAGE)' '$(INSTALLED_COMPLETION)'

# A whole dpkg-buildpackage would compile afresh each time, and write outside the checkout.
# Its check of dependencies would ask for the metapackage build-essential.
deb:
	@dpkg-checkbuilddeps -I || { echo 'Run `sudo tools/setup deb`' >&2; exit 1; }
	$(Q)dh_clean
	$(Q)BUILD='$(BUILD)' DEB_DIR='$(BUILD)' dpkg-buildpackage --no-check-builddeps -T binary
	$(Q)dh_clean

# ---- The kernel module ----

KDIR ?= /lib/modules/$(shell uname -r)/build
KMOD_BUILD ?= $(BUILD)/kmod

# Before 6.13 kbuild writes beside a module's sources, so it is given a folder of links to them.
# Our flags and variables are not for it: BUILD, CFLAGS and Q mean other things there.
.PHONY: kmod
kmod:
	@test -e '$(KDIR)/Makefile' || \
		{ echo 'No kernel headers in $(KDIR): install them, or give KDIR=DIR' >&2; exit 1; }
	$(call say,KMOD,$(KMOD_BUILD)/syscall_split.ko)
	@mkdir -p '$(KMOD_BUILD)'
	$(Q)ln -sf $(foreach f,$(wildcard kmod/*),'$(CURDIR)/$(f)') '$(KMOD_BUILD)'
	$(Q)env -u MAKEFLAGS -u MAKEOVERRIDES -u BUILD -u CFLAGS make $(if $(Q),-s,V=1) \
		-C '$(KDIR)' M="$$(realpath '$(KMOD_BUILD)')" KCFLAGS='$(WERROR)' modules

# ---- Unit tests ----

.PHONY: unit
unit: $(UNITS)
	$(Q)status=0; for test in $^; do $$test || status=1; done; exit $$status

$(BUILD)/san/%.o: %.c Makefile $(BUILD)/settings | libraries
	$(call making,CC,$< (sanitized))
	$(Q)$(COMPILE) $(SANITIZE) -o $@ $<

# An archive is made afresh with `ar q`, as `ar r` would let a file replace its namesake.
$(BUILD)/%/all.a:
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/san/all.a: $(SAN_OBJS)
$(UNITS): $(BUILD)/unit/%: $(BUILD)/san/tests/unit/%.o $(UNIT_SUPPORT_OBJS) $(BUILD)/san/all.a
	$(call making,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ -lcmocka $(LIBS) $(LDLIBS)

.PHONY: recorder
recorder: $(BUILD)/recorder
$(BUILD)/recorder: $(OBJS) $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/replay/*.c))
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=analyse -o $@ $^ $(LIBS) $(LDLIBS)

# ---- Workloads ----

.PHONY: workloads
workloads: $(WORKLOADS)

$(foreach w,$(WORKLOAD_NAMES),$(eval $(BUILD)/workloads/$(w): \
	$(filter $(addprefix $(BUILD)/obj/tests/workloads/$(w),.o /%),$(WORKLOAD_OBJS))))

$(filter-out %/arm32_calls,$(WORKLOADS)):
	$(call making,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(WORKLOAD_LIBS) -pthread $(LDLIBS)

$(BUILD)/workloads/arm32_calls:
	$(call making,LINK,$@)
	$(Q)$$($(CC) -print-prog-name=ld) -m armelf_linux_eabi -o $@ $^

$(BUILD)/workloads/scenario: WORKLOAD_LIBS = -static
$(BUILD)/workloads/rings $(BUILD)/workloads/contenders: WORKLOAD_LIBS = $(shell $(PKG_CONFIG) --libs liburing)
$(BUILD)/workloads/ia32_calls: WORKLOAD_LIBS = -m32 -static -nostdlib
$(BUILD)/obj/tests/workloads/ia32_calls.o: OUR_CFLAGS += -m32 -ffreestanding -fno-pie
$(BUILD)/obj/tests/workloads/arm32_calls.o: COMPILE = $(CLANG) --target=armv7a-linux-gnueabi -O2 -c
$(BUILD)/workloads/floor $(BUILD)/workloads/cache_lines: WORKLOAD_LIBS = \
	$(shell $(PKG_CONFIG) --libs libbpf)
$(BUILD)/obj/tests/workloads/floor/main.o: $(BUILD)/skel/floor.skel.h

# ---- Linters, which tools/test runs ----

TIDIED := $(SRCS) $(UNIT_SRCS) $(UNIT_SUPPORT_SRCS) $(WORKLOAD_SRCS) tests/replay/recorder.c

.PHONY: format check-format tidy
format:
	$(Q)$(CLANG_FORMAT) -i $(FORMATTED)

check-format:
	$(Q)$(CLANG_FORMAT) --dry-run --Werror $(FORMATTED)

tidy: $(TIDIED:%.c=$(BUILD)/tidy/%.ok)

# Through its object, a file is checked again when a header that it includes has changed.
$(BUILD)/tidy/%.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	$(call making,TIDY,$<)
	$(Q)$(CLANG_TIDY) --quiet $< -- -isystem $(BUILD)/skel \
		$(subst -iquote $(BUILD)/skel,,$(OUR_CPPFLAGS)) $(CPPFLAGS) -std=gnu11 \
		> $@.log 2>&1 || { cat $@.log; exit 1; }
	@mv $@.log $@

.SECONDARY: $(TIDIED:%.c=$(BUILD)/obj/%.o)

include tests/fuzz/fuzz.mk

.PHONY: clean
clean:
	$(Q)rm -rf $(BUILD)

-include $(call find,$(BUILD)/obj $(BUILD)/san,*.d)
