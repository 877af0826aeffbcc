-- The resident memory that each of `services` idle Lua services adds. Each has answered one call.
local skynet = require "skynet"
local measure = require "measure"

local roles = { server = measure.answer_calls }

local function resident_bytes()
	local status = assert(io.open("/proc/self/status"))
	local kibibytes = status:read("a"):match("VmRSS:%s*(%d+) kB")
	status:close()
	return tonumber(kibibytes) * 1024
end

function roles.main()
	local before = resident_bytes()
	local servers = measure.launch(measure.setting("services"), "server")
	for _, server in ipairs(servers) do
		measure.check(skynet.call(server, "lua", "main", 1) == 1, "a call got the wrong answer")
	end
	measure.finish("bytes=%g", (resident_bytes() - before) / #servers)
end

measure.start(roles, ...)
