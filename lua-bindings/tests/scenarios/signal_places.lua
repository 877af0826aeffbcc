-- SIGNAL breaks a loop wherever the service is running it.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local try, ask = probe.try, scenario.ask

local cast = {}

local function spin()
	skynet.send(".signaller", "lua")
	local turns = 0
	while true do
		turns = turns + 1
	end
end

local PLACES = {
	pcall = spin,
	coroutine = function() coroutine.wrap(spin)() end,
	skynet_coroutine = function() require("skynet.coroutine").wrap(spin)() end,
	after_coroutine = function()
		coroutine.wrap(coroutine.yield)()
		spin()
	end,
	after_sleep = function()
		skynet.sleep(1)
		spin()
	end,
	under_c = function() return ("x"):gsub(".", spin) end,
}

function cast.spinner()
	roles.serve {
		spin = function(place)
			local _, problem = pcall(PLACES[place])
			skynet.retpack(problem:match("signal 0"))
		end,
	}
end

function cast.spinning_start()
	skynet.start(spin)
end

function cast.main()
	scenario.need(skynet.killthread, "skynet.killthread")
	skynet.register(".signaller")
	skynet.dispatch("lua", function(_, source) core.command("SIGNAL", skynet.address(source)) end)
	local spinner = roles.launch("spinner")
	for _, place in ipairs { "pcall", "coroutine", "skynet_coroutine", "after_coroutine", "after_sleep", "under_c" } do
		try(place, ask, spinner, "spin", place)
	end
	try("the start function", roles.launch, "spinning_start")
end

roles.play(cast, ...)
