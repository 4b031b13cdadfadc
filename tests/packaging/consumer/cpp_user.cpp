// C++17. Exits with 0 if a message gets from one thread to another.
#include <markword/markword.hpp>
#include <string>
#include <thread>

int main() {
  markword::Synchronized<std::string> inbox;
  std::thread sender([&] {
    const auto message = inbox.lock();
    *message = "hello";
    inbox.monitor().notify_all();
  });
  const bool arrived = inbox.with_lock([&](const std::string& message) {
    return inbox.monitor().wait_for(std::chrono::minutes(1), [&] { return message == "hello"; });
  });
  sender.join();
  return arrived ? 0 : 1;
}
