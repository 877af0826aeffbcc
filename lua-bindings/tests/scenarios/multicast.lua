-- Multicast hands one buffer to many services, which free it between them.
local skynet = require "skynet"
local scenario = require "scenario"
local multicast = require "stock" "multicast"
local check, ask = scenario.check, scenario.ask

local SUBSCRIBERS = 10

scenario.run(function()
	local channel, puppets, published = multicast.new(), {}, {}
	local function publish(value)
		published[#published + 1] = value
		channel:publish(value)
	end
	local function count_complete()
		return scenario.count_successes(SUBSCRIBERS, function(i)
			return ask(puppets[i], "records") == table.concat(published, " ")
		end)
	end

	channel:publish("to nobody")
	for i = 1, SUBSCRIBERS do
		puppets[i] = skynet.newservice("puppet")
		ask(puppets[i], "subscribe", channel.channel)
	end
	for i = 1, 200 do
		publish(i)
	end
	publish(scenario.payload(1 << 20))
	check("subscribers that got everything, in order", count_complete(), SUBSCRIBERS)
	ask(puppets[1], "unsubscribe")
	publish("after one left")
	check("after one left", count_complete(), SUBSCRIBERS - 1)
end)
