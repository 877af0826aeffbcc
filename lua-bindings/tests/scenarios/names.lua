-- Local names and the environment.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local first, second = skynet.newservice("puppet", "first"), skynet.newservice("puppet", "second")
	check("an unknown name", skynet.localname(".taken"), nil)
	ask(first, "register", ".taken")
	ask(second, "register", ".taken")
	check("the first registration wins", ask(".taken", "arguments"), "first")
	skynet.name(".alias", first)
	check("a second name", ask(".alias", "arguments"), "first")
	skynet.name(".\196\227\186\195", second)
	check("a name in GBK", ask(".\196\227\186\195", "arguments"), "second")
	check("an address in hex", ask(skynet.address(second), "arguments"), "second")

	for i = 1, 500 do
		skynet.name(".many" .. i, i % 2 == 0 and first or second)
	end
	check("many names", scenario.count_successes(500, function(i)
		return skynet.localname(".many" .. i) == (i % 2 == 0 and first or second)
	end), 500)

	check("an unset variable", skynet.getenv("unset"), nil)
	skynet.setenv("greeting", "two words")
	check("a set variable", skynet.getenv("greeting"), "two words")
	for _, key in ipairs { "thread", "harbor", "bootstrap", "cpath", "logservice" } do
		scenario.note("setting " .. key, skynet.getenv(key))
	end
end)
