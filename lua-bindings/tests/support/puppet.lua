-- The other party in most scenarios. Its arguments choose how it starts.
local skynet = require "skynet"
require "skynet.manager"
local stock = require "stock"
local socket = stock "socket"
-- The built-in layer has none, and old releases must load it before the start.
local _, multicast = pcall(stock, "multicast")

local arguments = { ... }
local records = {}
local held = {}
local channel
local command = {}

function command.echo(...)
	return ...
end

function command.arguments()
	return table.concat(arguments, ",")
end

function command.raise()
	error("raised on purpose")
end

function command.echo_after(ticks, ...)
	skynet.sleep(ticks)
	return ...
end

function command.record(value)
	records[#records + 1] = value
end

function command.records()
	return table.concat(records, " ")
end

function command.relay(address, ...)
	skynet.send(address, "lua", ...)
end

function command.exit()
	skynet.exit()
end

function command.register(name)
	skynet.register(name)
end

-- Blocks the worker until the file exists, so that messages pile up in the mailbox.
function command.block(reporter, file)
	skynet.send(reporter, "lua", "blocked")
	repeat
		os.execute("sleep 0.02")
	until os.remove(file)
	return skynet.mqlen()
end

function command.spin(reporter)
	skynet.send(reporter, "lua", "spinning")
	local turns = 0
	while true do
		turns = turns + 1
	end
end

function command.release(succeed, ...)
	table.remove(held, 1)(succeed, ...)
end

function command.held()
	return #held
end

function command.subscribe(id)
	channel = multicast.new {
		channel = id,
		dispatch = function(_, _, value) command.record(value) end,
	}
	channel:subscribe()
end

function command.unsubscribe()
	channel:unsubscribe()
end

function command.adopt_socket(id)
	return socket.start(id) == id
end

function command.echo_line(id)
	socket.write(id, "puppet read " .. socket.readline(id) .. "\n")
end

skynet.start(function()
	if arguments[1] == "raise" or arguments[1] == "exit" then
		command[arguments[1]]()
	end
	skynet.info_func(command.records)
	skynet.dispatch("lua", function(session, _, name, ...)
		if name == "hold" then
			held[#held + 1] = skynet.response()
		elseif session == 0 then
			command[name](...)
		else
			skynet.retpack(command[name](...))
		end
	end)
end)
