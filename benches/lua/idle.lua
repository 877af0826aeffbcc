-- The processor use of a node that has started the stock Lua services and does nothing.
local skynet = require "skynet"
local measure = require "measure"

local function sleep_for(setting)
	skynet.sleep(math.ceil(measure.setting(setting) / 10))
end

local function main()
	sleep_for("warm_up_ms")
	local processor, wall = os.clock(), skynet.hpc()
	sleep_for("window_ms")
	measure.finish("cpu=%g", (os.clock() - processor) * 1e9 / (skynet.hpc() - wall))
end

measure.start({ main = main })
