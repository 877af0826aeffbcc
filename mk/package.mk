# Installing and packing, and their tests.

.PHONY: both-allocators install uninstall dist test-dist test-clone

PREFIX ?= /usr/local
DIST_DIR = $(BUILD_DIR)
override PREFIX := $(value PREFIX)
override DESTDIR := $(value DESTDIR)
export PREFIX DESTDIR DIST_DIR

PACKAGE = BUILD_DIR=$(BUILD_DIR) ALLOC=$(ALLOC) OBJCOPY=$(call binutil,objcopy) packaging/package

both-allocators:
	+@$(foreach alloc,$(ALLOCATORS),$(LOCKED_BUILD) ALLOC=$(alloc) everything &&) :

install: both-allocators
	@$(PACKAGE) install "$$DESTDIR$$PREFIX"

uninstall:
	@$(PACKAGE) uninstall "$$DESTDIR$$PREFIX"

dist: both-allocators
	@$(PACKAGE) dist "$$DIST_DIR"

test-dist: both-allocators venv
	$(PYTEST) -m dist $(TREE_OPTION)

# Builds the committed sources from nothing, so it takes minutes.
test-clone: all venv
	$(PYTEST) -m clone $(TREE_OPTION)
