-- A player in the world. The scene owns the position, and sends pushes here to be written.
local skynet = require "skynet"
local agent = require "servers.common.agent"
local rules = require "servers.common.rules"
local service = require "servers.common.service"

local player, character, scene
local requests = {}

function requests.login(arguments)
	player = arguments.player
	character = rules.new_character(agent.config, player)
	scene = service.shard(agent.services.scenes, player // agent.services.players_per_scene)
	skynet.call(scene, "lua", "enter", player, skynet.self())
	return { character = character }
end

function requests.logout()
	skynet.call(scene, "lua", "leave", player)
	return { character = character }
end

function requests.move(arguments)
	local x, y = skynet.call(scene, "lua", "move", player, arguments.direction)
	return { x = x, y = y }
end

agent.start(requests)
