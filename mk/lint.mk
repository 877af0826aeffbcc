# One target for each language. `make -k lint` reports on all of them.

LINTS := lint-rust lint-c lint-lua lint-shell lint-python
.PHONY: lint $(LINTS)
lint: $(LINTS)

# $(call sources,PATHSPEC...): the project's files, committed or not.
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1)))

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) clippy --all-targets --no-default-features -- -D warnings

# The harness and the benchmarks compile their own C with the same warnings as errors.
lint-c: $(BUILD_DIR)/$(ALLOC)/skynet
	$(CC) -fsyntax-only -Wall -Wextra -Werror -Iinclude -I$(BUILD_DIR)/lua/include -I$(BUILD_DIR)/launcher \
		$(call sources,'*.c' ':!c-tests' ':!benches')

lint-lua:
	luacheck --quiet $(call sources,'*.lua')

lint-shell:
	shellcheck $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env )?(ba)?sh')

lint-python: lint-venv
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
