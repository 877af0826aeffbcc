# Checks of the core that need a build of their own.

.PHONY: loom-mutants fuzz

loom-mutants:
	MAKEFLAGS= CARGO_TARGET_DIR=$(CARGO_TARGET_DIR) tools/loom-mutants

FUZZ_SECONDS ?= 60
# The flags that cargo-fuzz passes, less the sanitizer, which needs a nightly compiler.
FUZZ_FLAGS := --cfg fuzzing -C debug-assertions -C passes=sancov-module \
	$(addprefix -C llvm-args=-sanitizer-coverage-,level=4 inline-8bit-counters pc-table trace-compares)

# Naming the target keeps the flags off build scripts. Failed launches would flood stderr.
fuzz:
	RUSTFLAGS="$(FUZZ_FLAGS)" $(CARGO) run --release --manifest-path tools/fuzz/Cargo.toml \
		--target "$$(rustc --print host-tuple)" --target-dir $(CARGO_TARGET_DIR)/fuzz -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=128 -close_fd_mask=2 -artifact_prefix=$(CARGO_TARGET_DIR)/fuzz/
