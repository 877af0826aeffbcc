-- Asking for a part of skynet that is not built in names the part, and points to the swap.
local scenario = require "scenario"
local write_script = require "write_script"
local check = scenario.check

local MISSING = {
	"bson", "http.httpc", "lpeg", "md5", "skynet.cluster", "skynet.crypt", "skynet.db.redis",
	"skynet.multicast", "skynet.sharedata", "skynet.snax", "snax.gateserver", "sproto",
}

local function explains(name)
	local _, problem = pcall(require, name)
	return problem:find(name, 1, true) ~= nil and problem:find("not built in") ~= nil and problem:find("swap") ~= nil
end

scenario.run(function()
	for _, name in ipairs(MISSING) do
		check(name, explains(name), true)
	end
	check("a module that skynet does not have either", explains("no_such_module"), false)
	write_script("md5", "return 'our own'")
	check("a module of the user's own by such a name", require "md5", "our own")
end)
