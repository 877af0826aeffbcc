-- What a node loads once and its services share: the config and the protocol.
local sharetable = require "skynet.sharetable"
local sprotoloader = require "sprotoloader"

local PROTOCOL_SLOT = 1
local CONFIG = "config"

local assets = {}

function assets.load()
	sharetable.loadtable(CONFIG, (require "servers.common.config"))
	local schema = assert(package.searchpath("servers.common.game", (package.path:gsub("%?%.lua", "?.sproto"))))
	sprotoloader.register(schema, PROTOCOL_SLOT)
end

function assets.config()
	return sharetable.query(CONFIG)
end

function assets.protocol()
	return sprotoloader.load(PROTOCOL_SLOT)
end

return assets
