-- A socket moves between services, and closes with the service that owns it.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local client, server = loopback.pair()
	socket.start(server)
	socket.write(client, "one\n")
	check("the first owner reads", socket.readline(server), "one")

	local puppet = skynet.newservice("puppet")
	socket.abandon(server)
	check("the second owner starts it", ask(puppet, "adopt_socket", server), true)
	socket.write(client, "two\n")
	ask(puppet, "echo_line", server)
	check("the second owner reads", socket.readline(client), "puppet read two")

	socket.write(server, "from the first owner\n")
	check("anyone may write", socket.readline(client), "from the first owner")
	skynet.kill(puppet)
	check("the owner's death closes it", socket.read(client), false)
end)
