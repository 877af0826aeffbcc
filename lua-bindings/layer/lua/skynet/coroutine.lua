-- `skynet.coroutine`: coroutines in which skynet's functions may block.
--
-- A yield that is meant for the resumer starts with a mark. Any other is skynet's, and is passed up.

-- luacheck: read globals coroutine.close
local MARK = "USER"

-- Of this module's living coroutines: whether each is blocked, and the skynet coroutine under it.
local blocked = setmetatable({}, { __mode = "k" })
local roots = setmetatable({}, { __mode = "kv" })

local nested = { running = coroutine.running, isyieldable = coroutine.isyieldable }

function nested.create(body)
	local thread = coroutine.create(body)
	blocked[thread] = false
	return thread
end

local function follow(thread, ok, ...)
	if coroutine.status(thread) == "dead" then
		blocked[thread] = nil
		return ok, ...
	elseif not ok then
		return ok, ...
	elseif ... == MARK then
		return true, select(2, ...)
	end
	blocked[thread] = true
	coroutine.yield(...)
	blocked[thread] = false
	return follow(thread, coroutine.resume(thread))
end

function nested.resume(thread, ...)
	if blocked[thread] then
		return false, "cannot resume a skynet coroutine suspend by skynet framework"
	elseif blocked[thread] == nil and coroutine.status(thread) ~= "dead" then
		return false, "cannot resume none skynet coroutine"
	end
	local resumer = coroutine.running()
	roots[thread] = roots[resumer] or resumer
	return follow(thread, coroutine.resume(thread, ...))
end

function nested.yield(...)
	return coroutine.yield(MARK, ...)
end

function nested.status(thread)
	local status = coroutine.status(thread)
	return status == "suspended" and blocked[thread] and "blocked" or status
end

-- The skynet coroutine that runs `thread`, and whether that is `thread` itself.
function nested.thread(thread)
	thread = thread or coroutine.running()
	if blocked[thread] == nil then
		return thread, true
	end
	return roots[thread], false
end

local function results_of(ok, ...)
	if not ok then
		error((...), 0)
	end
	return ...
end

function nested.wrap(body)
	local thread = nested.create(body)
	return function(...)
		return results_of(nested.resume(thread, ...))
	end
end

function nested.close(thread)
	blocked[thread] = nil
	return coroutine.close(thread)
end

return nested
