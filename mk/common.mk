# Settings shared by the Makefile and mk/build.mk.

# jemalloc or system.
ALLOC ?= jemalloc
ALLOCATORS := jemalloc system
ifneq ($(words $(ALLOC)) $(filter $(ALLOCATORS),$(ALLOC)),1 $(ALLOC))
$(error ALLOC is "$(ALLOC)"; it must be jemalloc or system)
endif

BUILD_DIR = build
SONAME := libskynet.so.0

# jemalloc cannot be configured in a folder whose path holds a space.
ifneq ($(words $(CURDIR)),1)
CARGO_TARGET_DIR ?= $(HOME)/.cache/libskynet/$(firstword $(shell pwd | cksum))
endif
CARGO_TARGET_DIR ?= target

# Without MAKEFLAGS, or our DESTDIR and PREFIX would reach jemalloc's own make.
CARGO = MAKEFLAGS= CARGO_TARGET_DIR=$(CARGO_TARGET_DIR) cargo

# A folder for each allocator, so that going from one to the other rebuilds nothing.
CARGO_DIR_jemalloc = $(CARGO_TARGET_DIR)
CARGO_DIR_system = $(CARGO_TARGET_DIR)/system
CARGO_FEATURES_system = --no-default-features
CARGO_ALLOC = --target-dir $(CARGO_DIR_$(ALLOC)) $(CARGO_FEATURES_$(ALLOC))

# jemalloc aborts on a kernel whose pages are larger than it was built for. ARM servers have up to
# 64 KiB.
export AARCH64_UNKNOWN_LINUX_GNU_JEMALLOC_SYS_WITH_LG_PAGE ?= 16

# $(call binutil,NAME): the tool that belongs to CC, which may be a cross compiler.
binutil = $(shell $(CC) -print-prog-name=$(1))

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: FORCE
