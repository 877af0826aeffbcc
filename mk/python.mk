# The Python environment of the tests, the benchmarks and the linters (docs/testing.md).

VENV = $(BUILD_DIR)/venv
PYTHON = $(VENV)/bin/python

override SEED := $(value SEED)
export SEED
# $(call pytest,FOLDER_OF_EXECUTABLES)
pytest = $(PYTHON) -m pytest --build=$(1) $(if $(SEED),--seed="$$SEED") $(PYTEST_FLAGS)
PYTEST = $(call pytest,$(BUILD_DIR)/$(ALLOC))

# Most tests wait for a node. Measured on two cores: 12 at once take a tenth longer, and 16 keep the
# processors busy. With more processors the longest test sets the time.
JOBS ?= 16

# $(call install,REQUIREMENTS). The environment keeps a copy of each list that it holds. The lock
# lets several makes run at once.
install = mkdir -p $(VENV) && flock $(VENV) sh -c 'cmp -s $(1) $(VENV)/$(1) || { python3 -m venv $(VENV) && \
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $(1) && cp $(1) $(VENV); }'

.PHONY: venv lint-venv
venv:
	@$(call install,requirements.txt)

lint-venv: venv
	@$(call install,requirements-lint.txt)
