# A stand-in for a built skynet tree, shaped like one where the swap looks. The tests pass
# SKYNET_INC, our headers, and put a stock Lua in 3rd/lua.

SKYNET_BUILD_PATH ?= .
LUA_LIB ?= 3rd/lua/liblua.a

linux: $(SKYNET_BUILD_PATH)/skynet cservice/probe.so

$(SKYNET_BUILD_PATH)/skynet: skynet-src/skynet_server.c $(LUA_LIB)
	mkdir -p $(@D)
	$(CC) $(MYCFLAGS) -o $@ $< -Wl,-E -Wl,--whole-archive $(LUA_LIB) -Wl,--no-whole-archive -ldl -lm

cservice/%.so: service-src/%.c
	mkdir -p $(@D)
	$(CC) -shared -fPIC -I"$$SKYNET_INC" -o $@ $<
