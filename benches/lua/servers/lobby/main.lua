-- A lobby: a request is two or three calls and up to two sends. A duel's call goes over cluster to
-- arena.lua, a node on `backend_port`.
local skynet = require "skynet"
local cluster = require "skynet.cluster"
local measure = require "measure"
local service = require "servers.common.service"
local watchdog = require "servers.common.watchdog"

-- Guesses at a small game's layout.
local BANKS, BATTLES, PLAYERS_PER_GUILD = 4, 8, 50

watchdog.start("servers/lobby/agent", function()
	cluster.reload({ arena = measure.HOST .. ":" .. measure.setting("backend_port") })
	return {
		shop = skynet.newservice("servers/lobby/shop"),
		ranking = skynet.newservice("servers/lobby/ranking"),
		analytics = skynet.newservice("servers/lobby/analytics"),
		banks = service.pool("servers/lobby/bank", BANKS),
		battles = service.pool("servers/lobby/battle", BATTLES),
		guilds = service.pool("servers/lobby/guild", math.ceil(measure.setting("connections") / PLAYERS_PER_GUILD)),
	}
end)
