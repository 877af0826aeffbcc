# The long and the random tests (docs/testing.md). SEED=n repeats a run.

.PHONY: soak memcheck

override SECONDS := $(value SECONDS)
override SEED := $(value SEED)
export SEED
# Not under its own name, which is a clock in some shells.
export SOAK_SECONDS = $(SECONDS)
SEED_OPTION = $(if $(SEED),--seed "$$SEED")

soak: all
	python3 c-tests/stress/run_soak.py --build $(BUILD_DIR)/$(ALLOC) $(SEED_OPTION) \
		$(if $(SECONDS),--seconds "$$SOAK_SECONDS")

# valgrind must see every malloc, so this is always ALLOC=system.
memcheck:
	+@$(LOCKED_BUILD) ALLOC=system everything
	python3 c-tests/stress/memcheck.py --build $(BUILD_DIR)/system
