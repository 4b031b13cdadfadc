// Who listens, as the kernel's tables show it. No connection is made.
#pragma once

namespace mw::compare {

// Whether a TCP or UDP socket listens on the port, at any address.
bool is_port_open(int port);

}  // namespace mw::compare
