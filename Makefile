# `make` builds build/hookline. Variables: BUILD (the output folder), CC, CFLAGS, LDFLAGS.

BUILD ?= build
CFLAGS ?= -O2 -g

LIBRARIES := libuv libcurl sqlite3 libcrypto libssl libcjson libmicrohttpd inih libsystemd
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE = $(CC) -std=c11 -D_GNU_SOURCE -pthread -Iinclude -I$(BUILD)/generated $(WARNINGS) \
	$(shell pkg-config --cflags $(LIBRARIES)) $(CFLAGS) -MMD -MP
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -pthread -lm

SOURCES := $(sort $(shell find src -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
ARCHIVE := $(BUILD)/libhookline.a
MIGRATIONS := $(sort $(wildcard migrations/sqlite/*.sql))

UNIT_SOURCES := $(sort $(wildcard tests/unit/*/test_*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT_SOURCES := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*/*.c))
SUPPORT_OBJECTS := $(SUPPORT_SOURCES:%.c=$(BUILD)/%.o)
PRELOADS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/preload/*.c))

.PHONY: all unit preloads clean
.SECONDARY:

all: $(BUILD)/hookline

$(BUILD)/hookline: $(MAIN) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/src/store/sqlite/migrate.o: $(BUILD)/generated/migrations.inc

$(BUILD)/generated/migrations.inc: $(MIGRATIONS) .ci/embed
	@mkdir -p $(@D)
	.ci/embed $(MIGRATIONS) >$@

# A test program links the other sources of its own folder.
PERCENT := %
.SECONDEXPANSION:
$(UNIT_PROGRAMS): %: %.o $$(filter $$(@D)/$$(PERCENT),$(SUPPORT_OBJECTS)) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/tests/preload/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -o $@ $< -ldl

preloads: $(PRELOADS)

unit: $(UNIT_PROGRAMS)
	@set -e; for program in $^; do $$program; done

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_PROGRAMS:=.d) $(SUPPORT_OBJECTS:.o=.d)
