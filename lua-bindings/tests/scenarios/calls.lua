-- Requests, replies and the order of messages.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	local number, hole, nested = ask(puppet, "echo", 1.5, nil, { { "deep" } })
	check("a number", number, 1.5)
	check("nil", hole, nil)
	check("a table", nested[1][1], "deep")
	check("no values", select("#", ask(puppet, "echo")), 0)
	check("bytes that are not text", ask(puppet, "echo", "\0\255\196\227") == "\0\255\196\227", true)
	local large = scenario.payload(8 << 20)
	check("a large payload", ask(puppet, "echo", large), large)

	local first = skynet.genid()
	check("sessions count up by one", skynet.genid() - first, 1)
	check("calls side by side", scenario.count_successes(1000, function(i)
		return ask(puppet, "echo_after", i % 3, i) == i
	end), 1000)

	local sent = {}
	for i = 1, 20000 do
		sent[i] = i
		skynet.send(puppet, "lua", "record", i)
	end
	check("one sender's order", ask(puppet, "records"), table.concat(sent, " "))

	local target, expected = skynet.newservice("puppet"), {}
	for i = 1, 500 do
		skynet.send(target, "lua", "record", "cause" .. i)
		ask(puppet, "relay", target, "record", "effect" .. i)
		expected[i] = ("cause%d effect%d"):format(i, i)
	end
	check("causal order", ask(target, "records"), table.concat(expected, " "))

	skynet.fork(ask, puppet, "release", true, "later")
	check("a deferred reply", ask(puppet, "hold"), "later")

	skynet.dispatch("lua", function(_, source) skynet.retpack(source) end)
	check("a call to oneself", ask(skynet.self()) == skynet.self(), true)
	local seen
	skynet.dispatch("lua", function(_, source) seen = source end)
	skynet.redirect(skynet.self(), puppet, "lua", 0, skynet.pack())
	check("a redirect keeps its source", scenario.await(function() return seen end) == puppet, true)
end)
