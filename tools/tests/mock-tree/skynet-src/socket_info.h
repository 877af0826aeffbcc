#define SOCKET_INFO_CLOSING 5
struct socket_info { int id; char reading; };
