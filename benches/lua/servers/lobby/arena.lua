-- The lobby's second node, on `backend_port`: judges duels and keeps the ratings.
local skynet = require "skynet"
local cluster = require "skynet.cluster"
local measure = require "measure"
local assets = require "servers.common.assets"
local service = require "servers.common.service"

local terms
local ratings = {}
local commands = {}

function commands.enrol(player)
	ratings[player] = terms.starting_rating
end

function commands.duel(player, power, challenge)
	local won = power >= challenge
	ratings[player] = math.max(ratings[player] + (won and terms.win or -terms.loss), 0)
	return { rating = ratings[player], gold = won and terms.gold or 0 }
end

service.start(commands, function()
	assets.load()
	terms = assets.config().duel
	cluster.reload({ arena = measure.HOST .. ":" .. measure.setting("backend_port") })
	cluster.register("arena", skynet.self())
	cluster.open("arena")
	measure.ready()
end)
