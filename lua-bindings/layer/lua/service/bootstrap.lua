-- A node's first service: starts those that the API relies on, and then the config's `start`.
local skynet = require "skynet.manager"

skynet.start(function()
	skynet.name(".launcher", assert(skynet.launch("snlua", "builtin:launcher")))
	assert(skynet.launch("snlua_names"))
	if skynet.getenv("master") or skynet.getenv("address") then
		skynet.error("Running as a single node: harbors are not built in. To link nodes, see docs/swap.md")
	end
	if not skynet.getenv("standalone") then
		skynet.setenv("standalone", "true")
	end
	skynet.newservice("builtin:service_mgr")
	-- A service that fails has logged why.
	pcall(skynet.newservice, skynet.getenv("start") or "main")
	skynet.exit()
end)
