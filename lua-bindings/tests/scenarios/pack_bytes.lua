-- The exact bytes of skynet.pack, for each type and on each side of each boundary.
local skynet = require "skynet"
local scenario = require "scenario"
local show = require "show"

local SHOWN_BYTES = 24

local function checksum(bytes)
	local sum = 0
	for i = 1, #bytes do
		sum = (sum * 31 + bytes:byte(i)) & 0xffffffff
	end
	return sum
end

local function trace_bytes(label, ...)
	local bytes = skynet.packstring(...)
	local message, size = skynet.pack(...)
	assert(skynet.tostring(message, size) == bytes, label .. ": pack and packstring differ")
	assert(show(skynet.unpack(message, size)) == show(...), label .. ": it unpacks as something else")
	skynet.trash(message, size)
	local hex = bytes:sub(1, SHOWN_BYTES):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
	local rest = #bytes > SHOWN_BYTES and ("... %d bytes, checksum %08x"):format(#bytes, checksum(bytes)) or ""
	scenario.trace(label, "<" .. hex .. rest .. ">")
end

local function numbers()
	for _, boundary in ipairs { 1, 1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 53, math.maxinteger } do
		for _, integer in ipairs { boundary - 1, boundary, -boundary, -boundary - 1 } do
			trace_bytes("integer " .. integer, integer)
		end
	end
	for _, text in ipairs { "0.0", "-0.0", "1.0", "-1.5", "0.1", "2147483648.0", "1e308", "5e-324", "1e999", "-1e999" } do
		trace_bytes("float " .. text, tonumber(text))
	end
	trace_bytes("NaN", (string.unpack("<d", "\1\0\0\0\0\0\248\127")))
end

local function strings()
	for _, size in ipairs { 0, 1, 31, 32, 127, 128, 255, 256, 65535, 65536, 1 << 20 } do
		trace_bytes("string of " .. size, scenario.payload(size))
	end
	trace_bytes("string with any bytes", "\0\255\196\227\n")
	trace_bytes("string of digits", "12")
end

local function tables()
	for _, size in ipairs { 0, 1, 30, 31, 32, 255, 256, 65535, 65536 } do
		local array = {}
		for i = 1, size do
			array[i] = i
		end
		trace_bytes("array of " .. size, array)
	end
	-- One key each, since the order of several is not defined.
	for _, key in ipairs { "name", "", 0, -1, 4, 1.5, true, false, { 1 } } do
		trace_bytes("array and key " .. show(key), { "a", "b", [key] = false })
	end
	trace_bytes("nested", { { {}, { x = { true } } } })
	local shared = { 7 }
	trace_bytes("one table twice", { shared, shared })
	trace_bytes("__len and __index are ignored", setmetatable({ 1 }, {
		__len = function() return 3 end,
		__index = function() return 9 end,
	}))
	trace_bytes("__pairs", setmetatable({ "hidden" }, { __pairs = function() return ipairs { "a", { "b" } } end }))
end

scenario.run(function()
	scenario.need(skynet.packstring, "skynet.packstring")
	trace_bytes("nothing")
	trace_bytes("nil", nil)
	trace_bytes("booleans", false, true)
	trace_bytes("nils at both ends", nil, 1, nil, nil)
	trace_bytes("1000 values", ("x"):rep(1000):byte(1, -1))
	trace_bytes("a pointer", skynet.unpack("\3\8\7\6\5\4\3\0\0"))
	numbers()
	strings()
	tables()
end)
