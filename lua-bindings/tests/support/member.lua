-- One node of a cluster or of a harbor network. It obeys lines on standard input, and answers each
-- with "result: COMMAND: ...".
local skynet = require "skynet"
local harbor = require "skynet.harbor"
local scenario = require "scenario"
local stock = require "stock"
local socket = stock "socket"
local multicast = stock "multicast"

local NAME = skynet.getenv("member")
local cluster = skynet.getenv("cluster") and stock "cluster"
-- The harbor service copies a message to its stack, which is 8 MiB.
local LARGE_SIZE = 5 << 20
local CALLERS = 20

local load = { returned = 0, failed = 0, callers = 0 }
local command = {}

local function ask(peer, ...)
	if cluster then
		return cluster.call(peer, ".puppet", ...)
	end
	return scenario.ask(peer, ...)
end

local function find(peer)
	if cluster then
		return cluster.proxy(peer, cluster.query(peer, "puppet"))
	end
	return harbor.queryname(peer)
end

function command.small(peer)
	return ask(peer, "arguments")
end

function command.by_address(peer)
	return scenario.ask(find(peer), "arguments")
end

function command.large(peer)
	local payload = scenario.payload(LARGE_SIZE)
	return ask(peer, "echo", payload) == payload
end

function command.many_large(peer)
	return scenario.count_successes(12, function() return command.large(peer) end)
end

function command.many(peer)
	return scenario.count_successes(1000, function(i) return ask(peer, "echo", i) == i end)
end

function command.raise(peer)
	return (pcall(ask, peer, "raise"))
end

-- Multicast reaches other nodes in harbor mode only.
function command.multicast(peer)
	local channel = multicast.new()
	ask(peer, "subscribe", channel.channel)
	channel:publish("one")
	channel:publish("two")
	return scenario.await(function() return ask(peer, "records"):match(".*two") end)
end

function command.start_load(peer)
	load.peer = cluster and peer or find(peer)
	for _ = 1, CALLERS do
		skynet.fork(function()
			load.callers = load.callers + 1
			while not load.stopping do
				if pcall(ask, load.peer, "echo", "load") then
					load.returned = load.returned + 1
				else
					load.failed = load.failed + 1
					skynet.sleep(10)
				end
			end
			load.callers = load.callers - 1
		end)
	end
	return command.await_more("returned")
end

function command.await_more(outcome)
	local goal = load[outcome] + CALLERS
	return scenario.await(function() return load[outcome] >= goal end)
end

-- Returns once every call has returned or failed.
function command.stop_load()
	load.stopping = true
	return scenario.await(function() return load.callers == 0 end)
end

-- Stock harbor tells nobody that a call was lost with its node. An application has to watch the
-- link, and fail those calls itself.
function command.fail_lost_calls()
	harbor.link(skynet.harbor(load.peer))
	load.stopping = true
	skynet.send(skynet.self(), "debug", "TERM", load.peer)
	return command.stop_load()
end

local function obey(line)
	local name, argument = line:match("(%S+) ?(.*)")
	local _, result = pcall(command[name], argument)
	print(("result: %s: %s"):format(line, result))
end

skynet.start(function()
	local puppet = skynet.newservice("puppet", NAME)
	skynet.name(".puppet", puppet)
	if cluster then
		cluster.register("puppet", puppet)
		cluster.open(NAME)
	else
		skynet.name(NAME, puppet)
	end
	skynet.fork(function()
		local stdin = socket.stdin()
		print("ready")
		for line in function() return socket.readline(stdin) or nil end do
			obey(line)
		end
	end)
end)
