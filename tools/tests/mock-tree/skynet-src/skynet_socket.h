int skynet_socket_send_lowpriority(int id);
