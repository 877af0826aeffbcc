struct skynet_context *skynet_context_new(const char *module, const char *arguments);
