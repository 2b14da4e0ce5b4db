# The benchmark. BENCH holds its arguments: make bench BENCH='keys spread --rounds 1'

BENCH_RECEIVER := $(BUILD)/tests/bench/receiver/receiver
BENCH_SOURCES := $(wildcard tests/bench/receiver/*.c)
BENCH_OBJECTS := $(BENCH_SOURCES:%.c=$(BUILD)/%.o)
BENCH_MODULES := tests/bench/node_modules/.package-lock.json

.PHONY: bench

bench: ## Install the rivals and measure Hookline against them; BENCH=--help lists the options
	@$(TOOLS)/packages install build bench
	@$(MAKE) $(IN_PARALLEL) all preloads $(BENCH_RECEIVER) $(BENCH_MODULES)
	@PYTHONPATH=tests $(PYTHON) -m bench --build '$(BUILD)' $(BENCH)

$(BENCH_RECEIVER): $(BENCH_OBJECTS)
	$(call say,link) $(LINK) -o $@ $^ $(LDLIBS)

$(BENCH_MODULES): tests/bench/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix tests/bench

-include $(BENCH_OBJECTS:.o=.d)
