-- `skynet.request`: several calls at once, each in a fork, with their answers in order of arrival.
local skynet = require "skynet"
local tasks = require "skynet.builtin.tasks"

local Requests = {}
Requests.__index = Requests

function Requests:add(request)
	assert(type(request) == "table" and not self.forks, "add takes a table, and comes before select")
	self[#self + 1] = request
	return self
end

-- Gives up the calls that have no answer yet.
function Requests:close()
	for _, fork in pairs(self.forks or {}) do
		skynet.killthread(fork)
	end
	self.forks = {}
end

Requests.__call, Requests.__close = Requests.add, Requests.close

-- The packed results; false if the call failed; nil if there was nobody to call. Any other error is
-- the caller's own, and comes second.
local function answer_of(ok, ...)
	if ok then
		return table.pack(...)
	end
	local cause = tostring((...))
	if cause:find("call failed", 1, true) then
		return false
	end
	return nil, not cause:find("call to invalid address", 1, true) and cause
end

-- An iterator over each request and its answer. It sets `timeout` if patience runs out.
function Requests:select(patience)
	assert(not self.forks, "select can be called once")
	local forks, arrivals, given, is_waiting = {}, {}, 0, false
	self.forks = forks
	local function finish(key)
		forks[key] = nil
		if is_waiting then
			is_waiting = false
			skynet.wakeup(self)
		end
	end
	for index, request in ipairs(self) do
		tasks.fork_now(function()
			forks[index] = coroutine.running()
			local answer, mistake = answer_of(pcall(skynet.call, table.unpack(request, 1, request.n)))
			arrivals[#arrivals + 1] = { request, answer, mistake = mistake }
			finish(index)
		end)
	end
	forks.timer = patience and skynet.timeout(patience, function()
		self.timeout = true
		finish("timer")
	end)
	local function next_arrival()
		while given == #arrivals do
			if given == #self or self.timeout then
				return
			end
			is_waiting = true
			skynet.wait(self)
		end
		given = given + 1
		if arrivals[given].mistake then
			error(arrivals[given].mistake, 0)
		end
		return table.unpack(arrivals[given], 1, 2)
	end
	return next_arrival, nil, nil, self
end

return function(first)
	local requests = setmetatable({}, Requests)
	return first and requests:add(first) or requests
end
