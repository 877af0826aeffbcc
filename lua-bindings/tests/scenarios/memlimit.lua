-- skynet.memlimit bounds one service's Lua memory, and running out is an error that it survives.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local try, ask = probe.try, scenario.ask

local MIB = 1 << 20
local LIMIT = 4 * MIB

local cast = {}

local commands = {
	allocate = function(size) skynet.retpack(#("x"):rep(size)) end,
	setter = function() skynet.retpack(type(skynet.memlimit)) end,
}

function commands.fill()
	local chain, peak
	local _, problem = pcall(function()
		while true do
			chain = { chain }
			peak = collectgarbage("count") * 1024
		end
	end)
	chain = nil
	collectgarbage()
	skynet.retpack(problem, LIMIT / 2 < peak and peak <= LIMIT)
end

function commands.churn()
	for i = 1, 100 do
		assert(#tostring(i):rep(MIB // 8) > 0)
	end
	skynet.retpack("garbage does not count")
end

function cast.limited()
	skynet.memlimit(LIMIT)
	roles.serve(commands)
end

function cast.limited_too_late()
	roles.serve(commands)
	skynet.timeout(0, function() skynet.memlimit(LIMIT) end)
end

function cast.greedy()
	skynet.memlimit(LIMIT)
	skynet.start(function() return ("x"):rep(2 * LIMIT) end)
end

function cast.main()
	scenario.need(skynet.memlimit, "skynet.memlimit")
	local limited = roles.launch("limited")
	try("within the limit", ask, limited, "allocate", MIB)
	try("beyond it", ask, limited, "allocate", 2 * LIMIT)
	try("filling up", ask, limited, "fill")
	try("afterwards", ask, limited, "churn")
	try("it can be set only once", ask, limited, "setter")
	try("set after the script has loaded", ask, roles.launch("limited_too_late"), "allocate", 2 * LIMIT)
	try("beyond it in the start function", roles.launch, "greedy")
	probe.values("a service with no limit", #("x"):rep(40 * MIB))
end

roles.play(cast, ...)
