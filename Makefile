# Builds build/hookline. `make help` lists the targets.
# Variables: BUILD (the output folder), CC, CFLAGS, CPPFLAGS, LDFLAGS, WERROR=1, POSTGRES=no,
# MIMALLOC=no, PREFIX, DESTDIR.

BUILD ?= build
CFLAGS ?= -O2 -g
TOOLS := config/make

LIBRARIES := libuv libcurl sqlite3 libcrypto libssl libcjson libmicrohttpd inih libsystemd yaml-0.1 zlib

# PostgreSQL is built in where libpq is found. POSTGRES=no leaves it out.
POSTGRES ?= $(shell pkg-config --exists libpq 2>/dev/null && echo yes)
ifeq ($(POSTGRES),yes)
LIBRARIES += libpq
FEATURES := -DWITH_POSTGRES
else
LEFT_OUT := src/store/postgres/% src/store/copy/%
endif

# The program allocates with mimalloc where that is installed. A sanitizer has its own allocator.
MIMALLOC ?= $(if $(filter -fsanitize=%,$(CFLAGS)),no,$(if $(wildcard /usr/include/mimalloc.h),yes))
ifeq ($(MIMALLOC),yes)
ALLOCATOR := -lmimalloc
FEATURES += -DWITH_MIMALLOC
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
LANGUAGE := -std=c11 -D_GNU_SOURCE $(FEATURES)
INCLUDES := -Iinclude -iquote src -I$(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
LDLIBS := $(ALLOCATOR) $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lcsv -pthread -lm

# Fortified calls need the optimiser, and would hide their accesses from a sanitizer.
FORTIFY := $(if $(filter -O -O1 -O2 -O3 -Os,$(CFLAGS)),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter -fsanitize=%,$(CFLAGS)),,$(FORTIFY))

# Every symbol is bound at start-up, so a call into a library needs no stub.
TUNING := -fno-plt

COMPILE = $(CC) $(LANGUAGE) -pthread $(INCLUDES) $(WARNINGS) $(HARDENING) $(TUNING) $(CPPFLAGS) \
	$(CFLAGS)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)

SOURCES := $(filter-out $(LEFT_OUT),$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
ARCHIVE := $(BUILD)/libhookline.a
WEB_FILES := $(sort $(shell find src/web -type f ! -name '*.c' ! -name '.*'))

# A step that follows the installing of packages is a second make, which sees them. It uses every
# core unless -j was given.
CORES := $(shell nproc)
IN_PARALLEL = --no-print-directory --output-sync $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

# One short line for each step. V=1 shows the commands instead.
say = $(if $(V),,@echo '  $1 $(patsubst $(BUILD)/%,%,$@)';)

.PHONY: all run clean help FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(BUILD)/hookline ## Build the program, optimised and hardened; installs nothing

run: ## Install missing packages, build, and serve with development settings
	@$(TOOLS)/packages install build run
	@$(MAKE) $(IN_PARALLEL) $(BUILD)/hookline
	$(BUILD)/hookline serve --config config/development.conf

$(BUILD)/hookline: $(MAIN) $(ARCHIVE)
	$(call say,link) $(LINK) -o $@ $^ $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	$(call say,archive) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call say,compile) $(COMPILE) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, so that objects of two kinds are never linked together.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK)
$(BUILD)/flags: FORCE | $(BUILD)/packages-found
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

$(BUILD)/packages-found: $(TOOLS)/packages.txt
	@$(TOOLS)/packages check build $(if $(filter libpq,$(LIBRARIES)),postgres)
	@mkdir -p $(@D) && touch $@

# Files that are compiled in: NAME.inc holds a {name, bytes, size} for each of its prerequisites.
$(BUILD)/generated/sqlite_migrations.inc: FOLDER := migrations/sqlite
$(BUILD)/generated/sqlite_migrations.inc: $(sort $(wildcard migrations/sqlite/*.sql))
$(BUILD)/src/store/sqlite/migrate.o: $(BUILD)/generated/sqlite_migrations.inc

$(BUILD)/generated/postgres_migrations.inc: FOLDER := migrations/postgres
$(BUILD)/generated/postgres_migrations.inc: $(sort $(wildcard migrations/postgres/*.sql))
$(BUILD)/src/store/postgres/schema.o: $(BUILD)/generated/postgres_migrations.inc

$(BUILD)/generated/web.inc: FOLDER := src/web
$(BUILD)/generated/web.inc: $(WEB_FILES)
$(BUILD)/src/web/assets.o: $(BUILD)/generated/web.inc

$(BUILD)/generated/%.inc: $(TOOLS)/embed
	@mkdir -p $(@D)
	$(call say,embed) $(TOOLS)/embed $(FOLDER) $(filter-out $(TOOLS)/embed,$^) >$@

include $(TOOLS)/docs.mk
include $(TOOLS)/test.mk $(TOOLS)/fuzz.mk $(TOOLS)/bench.mk $(TOOLS)/lint.mk $(TOOLS)/install.mk
include $(TOOLS)/stand-ins.mk $(TOOLS)/system.mk

clean: ## Remove the build folder
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z0-9]*\):.* ## /\1\t/p' Makefile $(TOOLS)/*.mk | expand -t 12

-include $(OBJECTS:.o=.d)
