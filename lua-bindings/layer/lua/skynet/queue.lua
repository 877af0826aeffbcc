-- `skynet.queue`: a lock that runs functions one at a time, in order. Its holder may enter it again.
local skynet = require "skynet"

function skynet.queue()
	local holder, depth = nil, 0
	local line, first, last = {}, 1, 0

	local function leave(ok, ...)
		depth = depth - 1
		if depth == 0 then
			holder = nil
			-- A coroutine that was killed while it waited cannot be woken, and loses its turn.
			while not holder and first <= last do
				holder = skynet.wakeup(line[first]) and line[first]
				line[first], first = nil, first + 1
			end
		end
		if not ok then
			error((...), 0)
		end
		return ...
	end

	return function(work, ...)
		local thread = coroutine.running()
		if holder and holder ~= thread then
			last = last + 1
			line[last] = thread
			repeat
				skynet.wait()
			until holder == thread
		end
		holder, depth = thread, depth + 1
		return leave(xpcall(work, debug.traceback, ...))
	end
end

return skynet.queue
