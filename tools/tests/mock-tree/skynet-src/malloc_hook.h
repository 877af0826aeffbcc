void memory_info_dump(const char *options);
