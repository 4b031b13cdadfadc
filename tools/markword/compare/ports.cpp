#include "tools/markword/compare/ports.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include <fstream>

#include "tools/markword/program.hpp"

namespace mw::compare {

bool is_port_open(int port) {
  constexpr size_t kLocal = 1, kState = 3;
  const std::string ending = fmt::format(":{:04X}", port);
  // A UDP socket that is not connected counts as closed.
  for (const auto& [name, listening] : {std::pair("tcp", TCP_LISTEN),
                                        {"tcp6", TCP_LISTEN},
                                        {"udp", TCP_CLOSE},
                                        {"udp6", TCP_CLOSE}}) {
    std::ifstream table(fmt::format("/proc/net/{}", name));
    for (std::string row; std::getline(table, row);) {
      const Words fields = split(row, " ");
      if (fields.size() > kState && fields[kLocal].ends_with(ending) &&
          std::stoi(fields[kState], nullptr, 16) == listening) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace mw::compare
