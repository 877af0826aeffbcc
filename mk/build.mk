# The files under build/. The Makefile runs this under a lock, for one allocator at a time.
#
# build/ is also the kit that skynet-swap links from: a folder of libraries for each allocator, and
# launcher/. Each output is renamed into place, so a node that is running keeps its old file.

include mk/common.mk

OUT := $(BUILD_DIR)/$(ALLOC)
LAUNCHER := $(BUILD_DIR)/launcher
LUA := $(BUILD_DIR)/lua
# Lua ends up in an executable, so its functions may be inlined into each other. The sizes save
# time in each launch: a new service has some 400 strings, and nearly all miss the cache of C strings.
LUA_CFLAGS := -fno-semantic-interposition -DMINSTRTABSIZE=512 -DSTRCACHE_N=127 -DSTRCACHE_M=1
LUA_LAYER := $(LUA)/layer.o
LUA_ARCHIVE := $(LUA)/lib/liblua5.4.a

# To build for another platform, give RUST_TARGET, its CC and a BUILD_DIR of its own.
RUST_HOST = $(shell rustc --print host-tuple)
CARGO_CROSS = $(if $(RUST_TARGET),--target $(RUST_TARGET) --config 'target.$(RUST_TARGET).linker="$(CC)"')
CARGO_OUT := $(CARGO_DIR_$(ALLOC))/$(RUST_TARGET:%=%/)release
LUA_LAYER_ARCHIVE := $(CARGO_TARGET_DIR)/$(RUST_TARGET:%=%/)release/libskynet_lua.a
TOP := $(CARGO_TARGET_DIR)/$(RUST_TARGET:%=%/)tool/skynet-top

INTO_PLACE = mv -f $@.new $@
COPY_IF_CHANGED = mkdir -p $(@D) && { cmp -s $< $@ || { cp $< $@.new && $(INTO_PLACE); }; }

KIT := $(addprefix $(LAUNCHER)/,link-launcher launcher.c config_lua.inc include)
LAUNCHER_INPUTS := $(KIT) $(LUA_ARCHIVE) $(wildcard include/*.h)
# $(call link,CORE_LIBRARY,DIALECT)
link = $(LAUNCHER)/link-launcher $@.new $(1) $(LUA_ARCHIVE) $(LUA)/include $(2)
WITH_LUA_LAYER = -DSKYNET_LUA_LAYER $(LUA_LAYER) -lpthread -ldl -lrt

# $(call prelink,ARCHIVE,OBJECT,FILE_OF_SYMBOLS): one object with only those globals. Rust's runtime
# then neither leaks from an executable nor clashes with another Rust library in it.
define prelink
$(call binutil,ld) --relocatable --force-group-allocation -o $(2) $$(sed 's/^/--undefined=/' $(3)) $(1)
$(call binutil,objcopy) --keep-global-symbols=$(3) --remove-section=.llvmbc --remove-section=.llvmcmd $(2)
endef

.PHONY: kit everything default
kit: $(KIT) $(OUT)/libskynet.a $(OUT)/libskynet.so
	@:
everything: kit $(OUT)/skynet $(OUT)/skynet-shared $(BUILD_DIR)/skynet-top
	@:
default: everything
	@cd $(BUILD_DIR) && ln -sf $(addprefix $(ALLOC)/,libskynet.so $(SONAME) libskynet.a skynet) .

$(CARGO_OUT)/libskynet.so: FORCE
	$(CARGO) build --release --lib $(CARGO_ALLOC) $(CARGO_CROSS) $(CARGO_FLAGS)

$(OUT)/$(SONAME): $(CARGO_OUT)/libskynet.so
	@$(COPY_IF_CHANGED)

$(OUT)/libskynet.so: | $(OUT)/$(SONAME)
	@ln -sf $(SONAME) $@

$(OUT)/libskynet.a: $(OUT)/$(SONAME) mk/build.mk
	$(call binutil,nm) --dynamic --defined-only $< | awk '{ print $$3 }' > $(OUT)/exports
	$(call prelink,$(CARGO_OUT)/libskynet.a,$(OUT)/libskynet.o,$(OUT)/exports)
	rm -f $@.new && $(call binutil,ar) rcsD $@.new $(OUT)/libskynet.o
	@rm $(OUT)/libskynet.o && $(INTO_PLACE)

$(LUA_LAYER_ARCHIVE): FORCE
	$(CARGO) build --release --package skynet-lua $(CARGO_CROSS) $(CARGO_FLAGS)

$(LUA_LAYER): $(LUA_LAYER_ARCHIVE) mk/build.mk
	@mkdir -p $(@D) && echo lua_layer_run > $(@D)/exports
	$(call prelink,$<,$@,$(@D)/exports)

$(OUT)/skynet: $(OUT)/libskynet.a $(LAUNCHER_INPUTS) $(LUA_LAYER)
	$(call link,$<,0) $(WITH_LUA_LAYER)
	@$(INTO_PLACE)

$(OUT)/skynet-dialect-%: $(OUT)/libskynet.a $(LAUNCHER_INPUTS)
	$(call link,$<,$*)
	@$(INTO_PLACE)

$(OUT)/skynet-shared: $(OUT)/$(SONAME) $(LAUNCHER_INPUTS) $(LUA_LAYER)
	$(call link,$<,0) $(WITH_LUA_LAYER) -Wl,-rpath,'$$ORIGIN'
	@$(INTO_PLACE)

$(TOP): FORCE
	$(CARGO) build --profile tool --package skynet-top $(CARGO_CROSS) $(CARGO_FLAGS)

$(BUILD_DIR)/skynet-top: $(TOP)
	@$(COPY_IF_CHANGED)

$(LAUNCHER)/link-launcher $(LAUNCHER)/launcher.c: $(LAUNCHER)/%: lua-bindings/%
	@$(COPY_IF_CHANGED)

$(LAUNCHER)/config_lua.inc: lua-bindings/config.lua
	@mkdir -p $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@.new && $(INTO_PLACE)

$(LAUNCHER)/include:
	@mkdir -p $(@D) && ln -sfnr include $@

$(LUA_ARCHIVE): lua-bindings/Cargo.toml lua-bindings/src/main.rs mk/build.mk
	CFLAGS_$(subst -,_,$(or $(RUST_TARGET),$(RUST_HOST)))="$(LUA_CFLAGS)" $(CARGO) run --quiet --package skynet-stock-lua $(CARGO_FLAGS) -- \
		$(LUA) $(RUST_HOST) $(or $(RUST_TARGET),$(RUST_HOST)) > /dev/null
