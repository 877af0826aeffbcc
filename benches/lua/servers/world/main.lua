-- A world: each move goes to a scene, which pushes it to the agents of the mover's neighbours.
local measure = require "measure"
local service = require "servers.common.service"
local watchdog = require "servers.common.watchdog"

-- A guess at a map instance; a whole number of the scenes' areas.
local PLAYERS_PER_SCENE = 100

watchdog.start("servers/world/agent", function()
	local scenes = math.ceil(measure.setting("connections") / PLAYERS_PER_SCENE)
	return { scenes = service.pool("servers/world/scene", scenes), players_per_scene = PLAYERS_PER_SCENE }
end)
