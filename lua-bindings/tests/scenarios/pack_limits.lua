-- What skynet.pack and skynet.unpack accept and refuse.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local try = probe.try

local function round_trip(...)
	return skynet.unpack(skynet.packstring(...))
end

local function nested(depth, innermost)
	for _ = 1, depth do
		innermost = { innermost }
	end
	return innermost
end

local function packed_size(value)
	return #skynet.packstring(value)
end

scenario.run(function()
	scenario.need(skynet.packstring, "skynet.packstring")
	try("holes", round_trip, { 1, nil, 3, nil, nil, 6, [100] = 100 })
	try("several keys", round_trip, { 1, 2, x = 1, y = { z = "z" }, [2.5] = true })
	try("metatables are left behind", function() return getmetatable(round_trip(setmetatable({}, {}))) end)
	for depth = 32, 34 do
		try(depth .. " tables deep", packed_size, nested(depth))
		try(depth .. " tables deep, around a value", packed_size, nested(depth, 1))
	end
	local cycle = {}
	cycle.self = cycle
	try("a cycle", skynet.pack, cycle)
	try("a function", skynet.pack, 1, print)
	try("a function as a key", skynet.pack, { [print] = 1 })
	try("a coroutine", skynet.pack, { (coroutine.running()) })
	try("a full userdata", skynet.pack, io.stdout)
	probe.error("__pairs raises", "on purpose", skynet.pack, setmetatable({}, {
		__pairs = function() error("on purpose") end,
	}))
	try("__pairs packs", round_trip, setmetatable({}, {
		__pairs = function() return ipairs { skynet.packstring("inner") } end,
	}), "after")

	try("unpack nil", skynet.unpack, nil)
	try("unpack an empty string", skynet.unpack, "")
	try("unpack a pointer with no size", skynet.unpack, (skynet.unpack("\3\0\0\0\0\0\0\0\0")))
	try("unpack a null pointer", skynet.unpack, skynet.unpack("\3\0\0\0\0\0\0\0\0"), 1)
	try("unpack a number in a longer form than needed", skynet.unpack, "\50\1\0\0\0\0\0\0\0")
	try("unpack an unknown type", skynet.unpack, "\7")
	try("unpack an unknown number width", skynet.unpack, "\26\1\1\1")
	try("unpack an unknown length width", skynet.unpack, "\13\1x")
	try("unpack an array size that is no number", skynet.unpack, "\254\12x\0")
	local whole = skynet.packstring { 300, 1 << 40, 0.5, ("x"):rep(40), { key = "value" } }
	scenario.check("cut messages refused", scenario.count_successes(#whole - 1, function(size)
		return not pcall(skynet.unpack, whole:sub(1, size))
	end), #whole - 1)

	try("tostring of nil", skynet.tostring, nil)
	try("trash a string", skynet.trash, "text")
	try("trash a table", skynet.trash, {})
end)
