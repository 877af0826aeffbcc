# Builds for other platforms than this machine's. Each fetches its toolchain with micromamba.

.PHONY: dist-centos7 test-centos7 test-aarch64

TOOLCHAINS ?= $(HOME)/.cache/libskynet/toolchains
CONDA_CREATE = micromamba create --quiet --yes --channel conda-forge --prefix

# $(call test_platform,BUILD_DIR,WRAPPER): the C scenarios, the examples, the exports and the headers.
test_platform = $(call pytest,$(1)/$(ALLOC)) --numprocesses=$(JOBS) --wrapper='$(2)' \
	c-tests/test_scenarios.py c-tests/abi

# CentOS 7's glibc, with a compiler that links against it.
CENTOS7 = $(TOOLCHAINS)/centos7
CENTOS7_CC = $(CENTOS7)/bin/x86_64-conda-linux-gnu-gcc
CENTOS7_LIB = $(CENTOS7)/x86_64-conda-linux-gnu/sysroot/lib64
CENTOS7_LOADER = $(CENTOS7_LIB)/ld-linux-x86-64.so.2 --library-path $(CENTOS7_LIB):$(CENTOS7)/lib
CENTOS7_BUILD = $(BUILD_DIR)/centos7

# As packaged, this compiler writes its own folder into each binary's search path.
$(CENTOS7_CC):
	$(CONDA_CREATE) $(CENTOS7) gcc_impl_linux-64=12 sysroot_linux-64=2.17
	sed -i 's|-rpath $(CENTOS7)/lib|-rpath-link $(CENTOS7)/lib|' $(CENTOS7)/lib/gcc/*/*/specs

dist-centos7: $(CENTOS7_CC)
	rm -f $(CENTOS7_BUILD)/libskynet-*.tar.gz
	$(MAKE) dist CC=$(CENTOS7_CC) RUST_TARGET=x86_64-unknown-linux-gnu \
		BUILD_DIR=$(CENTOS7_BUILD) CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/centos7

test-centos7: dist-centos7 venv
	CC=$(CENTOS7_CC) CXX= $(call test_platform,$(CENTOS7_BUILD),$(CENTOS7_LOADER)) tools/tests/test_install.py \
		-m 'not clone' --tarball="$$(echo $(CENTOS7_BUILD)/libskynet-*.tar.gz)"

# Needs Debian's gcc-aarch64-linux-gnu, g++-aarch64-linux-gnu and qemu-user. The Rust is the newest
# for which conda-forge has this target's standard library. It is one release older than Cargo.toml
# asks, so the features that 1.95 made stable are turned on by name.
AARCH64_RUST_VERSION = 1.94.0
RUST_1_95_FEATURES = atomic_try_update,cfg_select,cold_path,if_let_guard,ptr_as_ref_unchecked
AARCH64_FEATURES = RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zcrate-attr=feature($(RUST_1_95_FEATURES))'
AARCH64_RUST = $(TOOLCHAINS)/rust-aarch64-$(AARCH64_RUST_VERSION)
AARCH64_CC = aarch64-linux-gnu-gcc
AARCH64_BUILD = $(BUILD_DIR)/aarch64

$(AARCH64_RUST)/bin/cargo:
	$(CONDA_CREATE) $(AARCH64_RUST) rust=$(AARCH64_RUST_VERSION) \
		rust-std-aarch64-unknown-linux-gnu=$(AARCH64_RUST_VERSION)

test-aarch64: $(AARCH64_RUST)/bin/cargo venv
	PATH="$(AARCH64_RUST)/bin:$$PATH" $(AARCH64_FEATURES) $(MAKE) CC=$(AARCH64_CC) \
		RUST_TARGET=aarch64-unknown-linux-gnu BUILD_DIR=$(AARCH64_BUILD) \
		CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/aarch64 CARGO_FLAGS=--ignore-rust-version
	CC=$(AARCH64_CC) CXX=aarch64-linux-gnu-g++ \
		$(call test_platform,$(AARCH64_BUILD),qemu-aarch64 -L /usr/aarch64-linux-gnu)
