# The Python environment of the tests, the benchmarks and the linters (docs/testing.md).

VENV = $(BUILD_DIR)/venv
PYTHON = $(VENV)/bin/python

override SEED := $(value SEED)
export SEED
# $(call pytest,FOLDER_OF_EXECUTABLES)
pytest = $(PYTHON) -m pytest --build=$(1) $(if $(SEED),--seed="$$SEED") $(PYTEST_FLAGS)
PYTEST = $(call pytest,$(BUILD_DIR)/$(ALLOC))

# Most tests wait for a node, so more of them than processors run at once. Measured on two cores:
# with 12 the run takes a tenth longer, and with 16 the processors are busy.
JOBS ?= $(shell echo $$((12 + 2 * $$(nproc))))

# Each file in the environment is a copy of requirements that it holds.
$(VENV)/requirements.txt: requirements.txt
	python3 -m venv --clear $(VENV)
	$(INSTALL_REQUIREMENTS)

$(VENV)/requirements-lint.txt: requirements-lint.txt $(VENV)/requirements.txt
	$(INSTALL_REQUIREMENTS)

INSTALL_REQUIREMENTS = $(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $< && cp $< $@

.PHONY: venv
venv: $(VENV)/requirements.txt
