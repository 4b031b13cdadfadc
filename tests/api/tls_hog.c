/* Each copy of this library that is opened takes 16 bytes of static TLS. */
static __thread char bytes[16] __attribute__((tls_model("initial-exec")));

char* hoard(void) { return bytes; }
