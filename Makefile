# make                     build/libskynet.so, build/libskynet.a, build/skynet and build/skynet-top
# make run                 run two examples: C services, then Lua services
# make test [SKYNET=dir]   all tests; given a built skynet tree, also compare with its C core
# make bench [SKYNET=dir]  the benchmarks
# make swap SKYNET=dir     put this core into a built skynet tree (docs/swap.md); unswap undoes it
# make install             install under PREFIX (docs/install.md); also uninstall and dist
# make lint                the linters
# make loom                the model checks of the scheduler
# make soak                the stress test; also memcheck and fuzz (docs/testing.md)
# make headers             regenerate include/; check-headers fails if it is stale
# make clean
#
# ALLOC=system builds without jemalloc.

# A swap keeps the tree's allocator unless the user names one.
SWAP_ALLOC := $(ALLOC)

include mk/common.mk mk/python.mk

.PHONY: all run test bench swap unswap tree-kit headers check-headers loom clean
.DEFAULT_GOAL := all

# Paths reach recipes through the environment, where no character of theirs is special.
override SKYNET := $(value SKYNET)
export SKYNET
TREE_OPTION = $(if $(SKYNET),--tree="$$SKYNET")
NEED_TREE = $(if $(SKYNET),,$(error name a built skynet tree: make $@ SKYNET=dir))

# The lock lets several makes run at once in one checkout.
LOCKED_BUILD = mkdir -p $(BUILD_DIR) && flock --close $(BUILD_DIR) $(MAKE) -f mk/build.mk

all:
	+@$(LOCKED_BUILD) ALLOC=$(ALLOC) default

$(BUILD_DIR)/jemalloc/%: FORCE
	+@$(LOCKED_BUILD) ALLOC=jemalloc $@

$(BUILD_DIR)/system/%: FORCE
	+@$(LOCKED_BUILD) ALLOC=system $@

run: all
	examples/run.sh $(BUILD_DIR)/$(ALLOC) chat
	examples/run.sh $(BUILD_DIR)/$(ALLOC) shout

# A failure of the unit tests does not hide the others.
test: all venv $(if $(SKYNET),tree-kit)
	$(CARGO) test $(CARGO_ALLOC); status=$$?; \
		$(PYTEST) --numprocesses=$(JOBS) $(TREE_OPTION) && exit $$status

bench: all venv $(if $(SKYNET),tree-kit)
	$(PYTHON) -m benches --build=$(BUILD_DIR)/$(ALLOC) $(TREE_OPTION) $(BENCH_FLAGS)

# Builds the libraries of the allocator that the tree uses.
tree-kit:
	+@alloc=$$(tools/skynet-swap --print-alloc -- "$$SKYNET") && $(LOCKED_BUILD) ALLOC=$$alloc kit

swap: $(if $(SKYNET),$(if $(SWAP_ALLOC),all,tree-kit))
	@$(NEED_TREE)tools/skynet-swap $(SWAP_ALLOC:%=--alloc %) --link "$${LINK:-static}" -- "$$SKYNET"

unswap:
	@$(NEED_TREE)tools/skynet-swap --undo -- "$$SKYNET"

headers:
	$(CARGO) run --quiet --package skynet-headers -- include

check-headers:
	rm -rf $(BUILD_DIR)/fresh-headers && mkdir -p $(BUILD_DIR)/fresh-headers
	$(CARGO) run --quiet --package skynet-headers -- $(BUILD_DIR)/fresh-headers
	@diff -ru include $(BUILD_DIR)/fresh-headers || { echo "include/ is stale: run make headers" >&2; exit 1; }

loom:
	RUSTFLAGS="--cfg loom" $(CARGO) test --release --lib --no-default-features \
		--target-dir $(CARGO_TARGET_DIR)/loom

clean:
	rm -rf $(BUILD_DIR)
	$(CARGO) clean

include mk/proofs.mk mk/stress.mk mk/lint.mk mk/package.mk mk/platforms.mk
