struct skynet_context;

// GENERATED
