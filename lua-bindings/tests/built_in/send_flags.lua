-- A string stays Lua's, even if the message's type says that the core may keep and free it.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"

local PTYPE_TAG_DONTCOPY = 0x10000

scenario.run(function()
	local received
	skynet.dispatch("lua", function(_, _, text) received = text end)
	core.send(skynet.self(), skynet.PTYPE_LUA | PTYPE_TAG_DONTCOPY, 0, skynet.packstring("lent"))
	skynet.yield()
	scenario.check("the message", received, "lent")
end)
