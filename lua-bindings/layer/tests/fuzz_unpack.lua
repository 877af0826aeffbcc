-- Feeds skynet.unpack damaged messages. Each must give values or a Lua error, in memory that is
-- linear in its size, and whatever is read must pack and read back the same.
local skynet = require "skynet.manager"

local seed, rounds, seconds = ...
local random = math.random

-- A table of two bytes costs about 80, and a pair of two bytes up to 48.
local MOST_BYTES_PER_BYTE, SLACK_BYTES = 64, 4096
local INTEGERS = { 0, 1, 255, 256, 65535, 65536, -1, 0x7fffffff, 0x80000000, math.mininteger }
local LENGTHS = { 0, 1, 30, 31, 32, 300 }
-- The starts of tables and strings that claim far more than follows.
local BOASTS = { "\xfe\x22\xff\xff\xff\x7f", "\xfe\x32" .. ("\x7f"):rep(8), "\x25\xff\xff\xff\xff", "\xfe\x0a\xff" }

local function pick(choices)
	return choices[random(#choices)]
end

local function make_value(depth)
	local kind = random(depth < 4 and 6 or 4)
	if kind == 1 then
		return pick(INTEGERS)
	elseif kind == 2 then
		return random()
	elseif kind == 3 then
		return random(2) == 1
	elseif kind == 4 then
		return string.char(random(0, 255)):rep(pick(LENGTHS))
	end
	local made = {}
	for index = 1, depth == 0 and pick({ 0, 2, 30, 31, 32 }) or random(0, 2) do
		made[index] = make_value(depth + 2)
	end
	for _ = 1, random(0, 3) do
		made[make_value(4)] = make_value(depth + 1)
	end
	return made
end

local function damage(bytes)
	local at = random(#bytes + 1)
	local before, after = bytes:sub(1, at - 1), bytes:sub(at)
	return pick({
		before,
		before .. string.char(random(0, 255)) .. after:sub(2),
		before .. after:sub(random(8)),
		before .. pick(BOASTS):rep(random(40)) .. after,
		before .. ("\x0e"):rep(random(100)) .. after,
		after .. before,
	})
end

-- Tables that are keys cannot be looked up, so they are only counted.
local function is_same(left, right)
	if type(left) ~= "table" or type(right) ~= "table" then
		return tostring(left) == tostring(right) and (left == right or left ~= left)
	end
	local surplus = 0
	for key, value in pairs(left) do
		surplus = surplus + 1
		if type(key) ~= "table" and not is_same(value, right[key]) then
			return false
		end
	end
	for _ in pairs(right) do
		surplus = surplus - 1
	end
	return surplus == 0
end

local function round_trip(...)
	local bytes = skynet.packstring(...)
	assert(is_same(table.pack(...), table.pack(skynet.unpack(bytes))), "a value changed")
	return bytes
end

-- Whether the bytes were read.
local function try(bytes)
	collectgarbage("stop")
	local before = collectgarbage("count")
	local results = table.pack(pcall(skynet.unpack, bytes))
	local used = (collectgarbage("count") - before) * 1024
	collectgarbage("restart")
	assert(used <= #bytes * MOST_BYTES_PER_BYTE + SLACK_BYTES, "the reader took too much memory")
	if results[1] then
		round_trip(table.unpack(results, 2, results.n))
	else
		assert(results[2]:find("^Invalid serialize stream") or results[2]:find("NaN"), results[2])
	end
	return results[1]
end

local function fuzz()
	math.randomseed(tonumber(seed))
	local deadline = skynet.now() + tonumber(seconds) * 100
	local read, refused = 0, 0
	while read + refused < tonumber(rounds) or skynet.now() < deadline do
		local bytes = round_trip(make_value(0), make_value(1))
		for _ = 1, 4 do
			bytes = damage(bytes)
			if try(bytes) then
				read = read + 1
			else
				refused = refused + 1
			end
		end
		skynet.yield()
	end
	assert(read > 0 and refused > 0, "the inputs were all alike")
	return ("%d read, %d refused"):format(read, refused)
end

skynet.start(function()
	print(xpcall(fuzz, debug.traceback))
	skynet.abort()
end)
