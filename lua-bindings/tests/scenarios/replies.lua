-- skynet.ret, skynet.response and skynet.ignoreret, used rightly and wrongly.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local try = probe.try

-- Has this service handle one message with `handler`.
local function on_message(handler)
	skynet.dispatch("lua", handler)
	return skynet.self(), "lua"
end

local function call(label, handler)
	try(label, skynet.call, on_message(handler))
end

local function send(handler)
	skynet.send(on_message(handler))
	skynet.yield()
end

local function direct_replies()
	call("its caller", function() try("ret with no arguments", skynet.ret) end)
	call("a string as the reply", function() skynet.ret(skynet.packstring("packed", 1)) end)
	call("its caller", function()
		try("retpack", skynet.retpack, 1, nil)
		try("a second ret", skynet.ret)
		try("a response after ret", skynet.response)
	end)
	call("an error after the reply", function()
		skynet.retpack("replied")
		error("on purpose")
	end)
	call("a reply that cannot be packed", function() skynet.retpack(print) end)
	call("an error that is a table", function() error({}) end)
	call("an error that is nil", function() error() end)
	call("an error after a sleep", function()
		skynet.sleep(1)
		error("on purpose")
	end)
	probe.error("the caller's error", "call failed", skynet.call, on_message(error))
	send(function(session)
		probe.values("the session of a send", session)
		try("ret to a send", skynet.retpack, "unheard")
	end)
	try("ret outside a request", skynet.ret)
	try("response outside a request", skynet.response)
	try("context outside a request", skynet.context)
	call("context in a request", function(session, source)
		local context_session, context_source = skynet.context()
		skynet.retpack(context_session == session, context_source == source, session > 0)
	end)
	call("its caller", function()
		probe.begin(skynet.ret)("ret in a fork")
		skynet.retpack("from the handler")
	end)
end

local function response_objects()
	call("its caller", function()
		local respond = skynet.response()
		try("TEST before", respond, "TEST")
		try("ret after response", skynet.ret)
		try("a second response object", skynet.response)
		try("responding", respond, true, "a", nil, "c")
		try("TEST after", respond, "TEST")
		try("responding twice", respond, true)
	end)
	call("its caller", function() try("refusing", skynet.response(), false, "unheard") end)
	call("a packer of its own", function()
		skynet.response(function(text) return skynet.packstring(text:upper()) end)(true, "loud")
	end)
	call("the handler raises, and a timer responds", function()
		local respond = skynet.response()
		skynet.timeout(1, function() respond(true, "still answered") end)
		error("on purpose")
	end)
	call("its caller", function()
		local respond = skynet.response()
		try("a response that cannot be packed", respond, true, print)
		try("the next attempt", respond, true, "second attempt")
	end)
	send(function() try("a response to a send", skynet.response(), true) end)
end

-- In both cases the caller goes on waiting, so a reply made by hand still reaches it.
local function missing_replies()
	for _, case in ipairs { { "forgotten", function() end }, { "ignored", skynet.ignoreret } } do
		call(case[1], function(session, source)
			skynet.timeout(2, function()
				skynet.redirect(source, skynet.self(), "response", session, skynet.pack("by hand"))
			end)
			case[2]()
		end)
	end
	call("its caller", function(session, source)
		skynet.ignoreret()
		try("ret after ignoreret", skynet.ret)
		skynet.redirect(source, skynet.self(), "error", session, "")
	end)
end

scenario.run(function()
	scenario.need(skynet.context, "skynet.context")
	direct_replies()
	response_objects()
	missing_replies()
end)
