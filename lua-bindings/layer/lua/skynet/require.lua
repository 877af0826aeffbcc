-- `require` inside a coroutine: the module may block, and its `skynet.init` functions run at its end.
local skynet = require "skynet"

local loaded = package.loaded
local loads = {} -- name -> the coroutine that is loading it, then those that wait for it

local function find(name)
	local misses = { ("module '%s' not found:"):format(name) }
	for _, search in ipairs(package.searchers) do
		local open, origin = search(name)
		if type(open) == "function" then
			return open, origin
		end
		misses[#misses + 1] = open
	end
	error(table.concat(misses, "\n\t"), 0)
end

local function run(name, open, origin, inits)
	local module = open(name, origin)
	for _, init in ipairs(inits) do
		init()
	end
	if module ~= nil then
		loaded[name] = module
	elseif loaded[name] == nil then
		loaded[name] = true
	end
end

return function(name, init_lists)
	local thread, under_way = coroutine.running(), loads[name]
	if under_way then
		assert(under_way[1] ~= thread, "circular dependency")
		under_way[#under_way + 1] = thread
		skynet.wait()
		assert(loaded[name] ~= nil, ("require %s failed"):format(name))
		return loaded[name]
	end

	local open, origin = find(name)
	local outer_inits, inits = init_lists[thread], {}
	-- Closed also if the coroutine is killed while the module is blocked.
	local load <close> = setmetatable({ thread }, {
		__close = function(waiters)
			loads[name], init_lists[thread] = nil, outer_inits
			for index = 2, #waiters do
				skynet.wakeup(waiters[index])
			end
		end,
	})
	loads[name], init_lists[thread] = load, inits
	local ok, problem = xpcall(run, debug.traceback, name, open, origin, inits)
	if not ok then
		error(problem, 0)
	end
	return loaded[name]
end
