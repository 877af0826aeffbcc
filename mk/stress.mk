# The long and the random tests (docs/testing.md). SEED=n repeats a run.

.PHONY: soak memcheck

override SECONDS := $(value SECONDS)
# Not under its own name, which is a clock in some shells.
export SOAK_SECONDS = $(SECONDS)

soak: all venv
	$(PYTEST) -m soak --capture=no $(if $(SECONDS),--seconds="$$SOAK_SECONDS")

# valgrind must see every malloc, so this is always ALLOC=system. It keeps a processor busy.
memcheck: venv
	+@$(LOCKED_BUILD) ALLOC=system everything
	$(call pytest,$(BUILD_DIR)/system) -m memcheck --numprocesses=$$(($$(nproc) + 1))
