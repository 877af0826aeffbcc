-- `skynet.socket`: opening and closing sockets, and their rarer events. Reads and writes are native.
local skynet = require "skynet"
local driver = require "skynet.socketdriver"
local streams = require "skynet.builtin.streams"

-- This service's sockets, by id. A record's `state` is "opening", "open" or "ended", and its items
-- are the coroutines that wait for that to change. Those left when the service ends are closed.
local records = setmetatable({}, {
	__gc = function(left)
		for id in pairs(left) do
			driver.close(id)
		end
	end,
})
local close_callbacks = {}

local socket = {
	read = streams.read,
	readline = streams.readline,
	readall = streams.readall,
	block = streams.block,
	limit = streams.limit,
	write = driver.send,
	lwrite = driver.lsend,
	sendto = driver.udp_send,
	udp_address = driver.udp_address,
	header = driver.header,
	netstat = driver.info,
	resolve = driver.resolve,
}

-- A blocked reader goes on before whoever waits for the change.
local function change_state(id, record, state)
	if state == "ended" then
		streams.finish(id)
	end
	record.state = state
	for _, thread in ipairs(record) do
		skynet.wakeup(thread)
	end
	for index = #record, 1, -1 do
		record[index] = nil
	end
end

local function await_change(record)
	record[#record + 1] = coroutine.running()
	skynet.wait()
end

local function forget(id)
	records[id] = nil
	streams.detach(id)
end

-- Closes a new socket whose coroutine ends before it can return the id, which nobody else knows.
local Unclaimed = {}

function Unclaimed:__close()
	if records[self.id] then
		driver.close(self.id)
		forget(self.id)
	end
end

local DATA, CONNECT, CLOSE, ACCEPT, ERROR, UDP, WARNING = 1, 2, 3, 4, 5, 6, 7

-- Each takes the socket's record, if it has one, and the event's fields.
local events = {}

events[DATA] = function(_, id, size, data)
	driver.drop(data, size)
	skynet.error("socket: drop package from " .. id)
end

-- It also follows each resume after a pause.
events[CONNECT] = function(record, id, port, address)
	if record and record.state == "opening" then
		record.address, record.port = address, port
		change_state(id, record, "open")
	end
end

events[CLOSE] = function(record, id)
	if record then
		change_state(id, record, "ended")
	else
		driver.close(id)
	end
	local callback = close_callbacks[id]
	if callback then
		close_callbacks[id] = nil
		callback(id)
	end
end

events[ACCEPT] = function(record, _, connection, address)
	if record and record.callback then
		record.callback(connection, address)
	else
		driver.close(connection)
	end
end

events[ERROR] = function(record, id, _, reason)
	if record and record.callback and record.state == "open" then
		return skynet.error("socket: accept error:", reason)
	end
	driver.shutdown(id)
	if not record then
		return skynet.error("socket: error on unknown", id, reason)
	elseif record.state == "open" then
		skynet.error("socket: error on", id, reason)
	end
	record.reason = reason
	change_state(id, record, "ended")
end

events[UDP] = function(record, id, size, data, sender)
	local datagram = skynet.tostring(data, size)
	driver.drop(data, size)
	if record and record.callback then
		record.callback(datagram, sender)
	else
		skynet.error("socket: drop udp package from " .. id)
	end
end

events[WARNING] = function(record, id, kilobytes)
	if record and record.on_warning then
		record.on_warning(id, kilobytes)
	elseif record then
		skynet.error(("WARNING: %d K bytes need to send out (fd = %d)"):format(kilobytes, id))
	end
end

skynet.register_protocol({
	name = "socket",
	id = skynet.PTYPE_SOCKET,
	unpack = driver.unpack,
	dispatch = function(_, _, event, id, ...)
		events[event](records[id], id, ...)
	end,
})

-- Waits until the core has the socket ready. With a callback it accepts connections, else it is read.
local function adopt(id, on_accept)
	if id < 0 then
		return nil, "no socket could be made"
	end
	assert(not records[id] or records[id].is_listener, "socket is not closed")
	local record = { state = "opening", callback = on_accept }
	records[id] = record
	if not on_accept then
		streams.attach(id)
	end
	await_change(record)
	if record.state == "open" then
		return id
	end
	forget(id)
	return nil, record.reason
end

local function adopt_new(id)
	local unclaimed <close> = setmetatable({ id = id }, Unclaimed)
	local adopted, reason = adopt(id)
	unclaimed.id = nil
	return adopted, reason
end

function socket.open(host, port)
	return adopt_new(driver.connect(host, port))
end

function socket.bind(descriptor)
	return adopt_new(driver.bind(descriptor))
end

function socket.stdin()
	return socket.bind(0)
end

function socket.start(id, on_accept)
	driver.start(id)
	return adopt(id, on_accept)
end

function socket.listen(host, port, backlog)
	local id = driver.listen(host, port, backlog)
	local record = { state = "opening", is_listener = true }
	records[id] = record
	local unclaimed <close> = setmetatable({ id = id }, Unclaimed)
	await_change(record)
	unclaimed.id = nil
	return id, record.address, record.port
end

-- The yield lets data that is already on its way come in.
function socket.pause(id)
	if streams.pause(id) then
		skynet.yield()
	elseif records[id] and records[id].callback then
		driver.pause(id)
	end
end

function socket.shutdown(id)
	if records[id] then
		driver.shutdown(id)
	end
end

-- Finishes a close, also if its coroutine is killed while it waits.
local Closing = {}

function Closing:__close()
	change_state(self.id, self.record, "ended")
	forget(self.id)
end

function socket.close(id)
	local record = records[id]
	if record then
		driver.close(id)
		local _ <close> = setmetatable({ id = id, record = record }, Closing)
		if record.state == "open" then
			await_change(record)
		end
	end
end

function socket.close_fd(id)
	assert(not records[id], "Use socket.close instead")
	driver.close(id)
end

function socket.abandon(id)
	if records[id] then
		change_state(id, records[id], "ended")
		close_callbacks[id] = nil
		forget(id)
	end
end

function socket.invalid(id)
	return records[id] == nil
end

function socket.disconnected(id)
	return records[id] and records[id].state == "ended"
end

function socket.warning(id, callback)
	assert(records[id], "not a socket of this service").on_warning = callback
end

function socket.onclose(id, callback)
	close_callbacks[id] = callback
end

local function adopt_udp(id, callback)
	records[id] = { state = "open", is_udp = true, callback = callback }
	return id
end

function socket.udp(callback, host, port)
	return adopt_udp(driver.udp(host, port), callback)
end

function socket.udp_listen(host, port, callback)
	return adopt_udp(driver.udp_listen(host, port), callback)
end

function socket.udp_dial(host, port, callback)
	return adopt_udp(driver.udp_dial(host, port), callback)
end

function socket.udp_connect(id, host, port, callback)
	local record = records[id] or records[adopt_udp(id)]
	assert(record.is_udp, "not a UDP socket")
	record.callback = callback or record.callback
	driver.udp_connect(id, host, port)
end

return socket
