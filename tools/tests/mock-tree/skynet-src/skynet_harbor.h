struct remote_message { void *message; int type; };
