-- The loader scenario's preload. It keeps what it saw for the service to report.
-- luacheck: read globals SERVICE_NAME
dofile "support/print_to_log.lua"
_G.PRELOADED = { name = SERVICE_NAME, arguments = table.concat({ ... }, ",") }
if select(2, ...) == "refused_by_preload" then
	error("raised on purpose")
end
