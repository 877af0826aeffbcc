-- Deep, cyclic and corrupt input to pack and unpack is a Lua error, and the service lives on.
local skynet = require "skynet"
local scenario = require "scenario"
local check = scenario.check

local DEPTH = 1000000
local MUTATIONS = 100000
local ARRAY_OF_ONE, EMPTY_ARRAY, LONG_ARRAY, END = "\14", "\6", "\254", "\0"
local INT32, INT64, FLOAT, STRING32 = "\34", "\50", "\66", "\37"
local TRUE = "\9"

local CORRUPT = {
	{ "arrays without end", ARRAY_OF_ONE:rep(DEPTH) },
	{ "arrays that are too deep", ARRAY_OF_ONE:rep(DEPTH) .. TRUE .. END:rep(DEPTH) },
	{ "keys that are too deep", EMPTY_ARRAY:rep(DEPTH) },
	{ "an array longer than the message", LONG_ARRAY .. INT32 .. string.pack("<i4", 0x7fffffff) .. END },
	{ "an array longer than memory", LONG_ARRAY .. INT64 .. string.pack("<i8", (1 << 62) + 5) .. END },
	{ "an array whose size is a float", LONG_ARRAY .. FLOAT .. string.pack("<d", 1) .. TRUE .. END },
	{ "a string longer than the message", STRING32 .. string.pack("<I4", 0x7fffffff) .. "x" },
	{ "a string of 4 GiB", STRING32 .. string.pack("<I4", 0xffffffff) .. "x" },
	{ "NaN as a key", EMPTY_ARRAY .. FLOAT .. string.pack("<d", 0 / 0) .. TRUE .. END },
	{ "more values than a Lua stack holds", TRUE:rep(2 * DEPTH) },
}

local function check_refused(label, f, ...)
	local ok, problem = pcall(f, ...)
	check(label, not ok and type(problem), "string")
end

local function packing()
	local deep = {}
	for _ = 1, 100000 do
		deep = { deep }
	end
	check_refused("a deep table", skynet.pack, deep)
	local key_cycle = {}
	key_cycle[key_cycle] = true
	check_refused("a cycle through a key", skynet.pack, key_cycle)
	local endless = {}
	setmetatable(endless, { __pairs = function() return ipairs { endless } end })
	check_refused("a cycle through __pairs", skynet.pack, endless)
	local recursive = {}
	setmetatable(recursive, { __pairs = function() return skynet.packstring(recursive) end })
	check_refused("__pairs that packs its own table", skynet.pack, recursive)
	check_refused("__pairs that yields", skynet.pack, setmetatable({}, { __pairs = function() coroutine.yield() end }))
end

local function mutations()
	local valid = skynet.packstring(1, { 300, 1 << 40, { x = 0.5 }, ("x"):rep(40) }, { ("y"):rep(40):byte(1, -1) })
	local refused = 0
	math.randomseed(1)
	for _ = 1, MUTATIONS do
		local position = math.random(#valid)
		local mutant = valid:sub(1, position - 1) .. string.char(math.random(0, 255)) .. valid:sub(position + 1)
		refused = refused + (pcall(skynet.unpack, mutant) and 0 or 1)
	end
	check("some mutants are valid, and some are refused", 0 < refused and refused < MUTATIONS, true)
end

scenario.run(function()
	packing()
	local puppet = skynet.newservice("puppet")
	for _, case in ipairs(CORRUPT) do
		local label, message = table.unpack(case)
		check_refused(label, skynet.unpack, message)
		check_refused(label .. ", as a request", skynet.rawcall, puppet, "lua", message)
	end
	local message, size = skynet.pack("text")
	check_refused("a negative size", skynet.unpack, message, -1)
	skynet.trash(message, size)
	mutations()
	check("afterwards", scenario.ask(puppet, "echo", { "alive" })[1], "alive")
end)
