-- The "debug" protocol, which every service answers.
local skynet = require "skynet"

local describe -- from skynet.info_func

-- Commands whose results are the reply.
local queries = {}

function queries.PING() end

function queries.MEM()
	return collectgarbage("count")
end

function queries.GC()
	local before, began = collectgarbage("count"), skynet.now()
	collectgarbage()
	local seconds = (skynet.now() - began) / 100
	skynet.error(("GC %.2f Kb -> %.2f Kb, cost %.2f sec"):format(before, collectgarbage("count"), seconds))
end

function queries.STAT()
	return { task = skynet.task(), mqlen = skynet.mqlen(), cpu = skynet.stat("cpu"), message = skynet.stat("message") }
end

function queries.TASK(which)
	local stacks = {}
	return skynet.task(which or stacks) or not which and stacks or nil
end

function queries.UNIQTASK()
	return skynet.uniqtask()
end

function queries.KILLTASK(pattern)
	if not skynet.killthread(pattern) then
		return "Not found"
	end
end

function queries.INFO(...)
	if describe then
		return describe(...)
	end
	return nil
end

function queries.SUPPORT(protocol)
	return skynet.dispatch(protocol) ~= nil
end

-- Commands that reply for themselves, or never. A LINK fails when this service ends.
local actions = { EXIT = skynet.exit, TERM = skynet.term }

function actions.LINK()
	skynet.response()
end

local protocol = {}

function protocol.serve(_, _, name, ...)
	if queries[name] then
		skynet.retpack(queries[name](...))
	elseif actions[name] then
		actions[name](...)
	else
		error(("the debug command %s is not built in; skynet's own need a swap (docs/swap.md)"):format(name))
	end
end

function protocol.set_info(describer)
	describe = describer
end

function protocol.reg_debugcmd(name, action)
	actions[name] = action
end

return protocol
