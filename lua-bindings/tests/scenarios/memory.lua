-- skynet.memory charges C memory to the service that allocated it, until it is freed.
local skynet = require "skynet"
local scenario = require "scenario"
local memory = require "stock" "memory"
local check = scenario.check

local SIZE = 8 << 20
-- Allocators round a size up by as much as a quarter; other services allocate a little meanwhile.
local ROUNDING, NOISE = SIZE // 4, 256 << 10

local figures = {
	current = memory.current,
	total = memory.total,
	info = function() return memory.info()[skynet.self()] or 0 end,
}

local function check_growth(label, baseline, expected)
	for _, name in ipairs { "current", "total", "info" } do
		local excess = figures[name]() - baseline[name] - expected
		local allowed = NOISE + (expected > 0 and ROUNDING or 0)
		check(("%s: %s"):format(label, name), -NOISE < excess and excess < allowed or excess, true)
	end
end

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	if skynet.getenv("jemalloc") == "false" then
		check("without jemalloc the total is zero", memory.total(), 0)
		check("and no service is listed", next(memory.info()), nil)
		return
	end
	local baseline = {}
	for name, read in pairs(figures) do
		baseline[name] = read()
	end
	local text = ("x"):rep(SIZE)
	check_growth("Lua's memory is not counted", baseline, 0)
	local message, size = skynet.pack(text)
	check_growth("a packed message", baseline, SIZE)
	skynet.trash(message, size)
	check_growth("freed here", baseline, 0)

	skynet.send(puppet, "lua", "echo", text)
	scenario.ask(puppet, "echo")
	check_growth("freed by another service", baseline, 0)

	local blocks, messages = memory.block(), {}
	for i = 1, 5000 do
		messages[i] = table.pack(skynet.pack(i))
	end
	check("thousands of blocks", (memory.block() - blocks + 500) // 1000, 5)
	for _, packed in ipairs(messages) do
		skynet.trash(packed[1], packed[2])
	end
	check("thousands of blocks once freed", (memory.block() - blocks + 500) // 1000, 0)

	if memory.jestat then
		local allocated = memory.jestat()["stats.allocated"]
		message, size = skynet.pack(text)
		check("jemalloc's own figure", memory.jestat()["stats.allocated"] - allocated > SIZE // 2, true)
		skynet.trash(message, size)
	end
	memory.dump()
end)
