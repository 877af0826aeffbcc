-- `skynet.queue`: a lock that runs functions one at a time, in order. Its holder may enter it again.
local skynet = require "skynet"

local function results_of(ok, ...)
	if not ok then
		error((...), 0)
	end
	return ...
end

function skynet.queue()
	local holder, depth = nil, 0
	local line, first, last = {}, 1, 0
	local places = {} -- of those in line

	-- It is closed however a coroutine leaves, and also if that is killed inside or in line.
	local visit = setmetatable({}, {
		__close = function()
			local thread = coroutine.running()
			if holder ~= thread then
				line[places[thread]], places[thread] = nil, nil
				return
			end
			depth = depth - 1
			if depth > 0 then
				return
			end
			holder = nil
			while not holder and first <= last do
				holder = skynet.wakeup(line[first]) and line[first]
				line[first], first = nil, first + 1
			end
			if holder then
				places[holder], depth = nil, 1
			end
		end,
	})

	return function(work, ...)
		local thread = coroutine.running()
		if holder and holder ~= thread then
			last = last + 1
			places[thread] = last
			line[last] = thread
		else
			holder, depth = thread, depth + 1
		end
		local _ <close> = visit
		while holder ~= thread do
			skynet.wait()
		end
		return results_of(xpcall(work, debug.traceback, ...))
	end
end

return skynet.queue
