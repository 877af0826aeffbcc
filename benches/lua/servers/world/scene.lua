-- A scene holds several areas of interest. The players of an area see each other's moves, and at each
-- tick its monsters chase the nearest of them.
local skynet = require "skynet"
local assets = require "servers.common.assets"
local service = require "servers.common.service"

-- So that a move has 19 witnesses. The load generator has the same number.
local PLAYERS_PER_AREA = 20
-- A guess.
local MONSTERS_PER_AREA = 4
-- In hundredths of a second: the ten ticks a second that are usual in role-playing games.
local TICK = 10

local config, encode_push
local areas, avatars, leaving = {}, {}, {}
local commands = {}

local function spawn(seed)
	return { x = 5 * seed % #config.map + 1, y = 11 * seed % #config.map + 1 }
end

local function new_area()
	local area = { avatars = {}, monsters = {} }
	for index = 1, MONSTERS_PER_AREA do
		area.monsters[index] = spawn(index)
	end
	return area
end

-- A wall or the map's edge leaves the walker where it is.
local function walk(walker, dx, dy)
	local x, y = walker.x + dx, walker.y + dy
	if config.map[x] and config.map[x][y] then
		walker.x, walker.y = x, y
	end
end

local function sign(number)
	return number > 0 and 1 or number < 0 and -1 or 0
end

local function chase(monster, prey)
	local nearest, least = monster, math.huge
	for _, avatar in pairs(prey) do
		local dx, dy = avatar.x - monster.x, avatar.y - monster.y
		local distance = dx * dx + dy * dy
		if distance < least then
			nearest, least = avatar, distance
		end
	end
	walk(monster, sign(nearest.x - monster.x), sign(nearest.y - monster.y))
end

local function tick()
	for player, waiter in pairs(leaving) do
		avatars[player].area.avatars[player] = nil
		avatars[player], leaving[player] = nil, nil
		skynet.wakeup(waiter)
	end
	for _, area in pairs(areas) do
		for _, monster in ipairs(area.monsters) do
			chase(monster, area.avatars)
		end
	end
end

-- Keeps to the clock, so that a core that runs timers late does not get less work.
local function run_ticks()
	local due = skynet.now()
	while true do
		due = due + TICK
		skynet.sleep(math.max(due - skynet.now(), 0))
		tick()
	end
end

function commands.enter(player, agent)
	local index = player // PLAYERS_PER_AREA
	areas[index] = areas[index] or new_area()
	local avatar = spawn(player)
	avatar.agent, avatar.area, avatar.steps = agent, areas[index], 0
	avatars[player], avatar.area.avatars[player] = avatar, avatar
end

-- Takes effect at the next tick, so a scene that has stopped ticking fails the benchmark.
function commands.leave(player)
	leaving[player] = coroutine.running()
	skynet.wait()
end

function commands.move(player, direction)
	local mover, heading = avatars[player], config.directions[direction]
	walk(mover, heading.x, heading.y)
	mover.steps = mover.steps + 1
	local packet = encode_push("moved", { player = player, step = mover.steps, x = mover.x, y = mover.y })
	for _, neighbour in pairs(mover.area.avatars) do
		if neighbour ~= mover then
			skynet.send(neighbour.agent, "lua", "write", packet)
		end
	end
	return mover.x, mover.y
end

service.start(commands, function()
	local protocol = assets.protocol()
	config, encode_push = assets.config(), protocol:host("package"):attach(protocol)
	skynet.fork(service.protect, run_ticks)
end)
