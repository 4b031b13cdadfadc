// A loopback server that answers each line, a number, with its prime factors.
//
//   $ ./uring_server 7000 &
//   $ echo 1001 | nc -N 127.0.0.1 7000
//   1001: 7 11 13
//
// One thread does all the I/O, on io_uring, and never blocks. It shares a queue with worker
// threads, which use the same monitors in the ordinary way.
#include <arpa/inet.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>
#include <deque>
#include <iostream>
#include <markword/uring.hpp>
#include <string>
#include <thread>

namespace {

// At eight bytes, a monitor for each job is no luxury.
struct Job {
  std::string question;
  std::string answer;  // Empty until the job is done.
  markword::Monitor monitor;
};

markword::Monitor queue_monitor;
std::deque<Job*> queue;

template <class Number>
bool parse(std::string_view text, Number& number) {
  text = text.substr(0, text.find_last_not_of(" \t\r") + 1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

std::string factorize(const std::string& question) {
  uint32_t number = 0;
  if (!parse(question, number)) {
    return "expected a number below 2^32\n";
  }
  std::string answer = std::to_string(number) + ':';
  for (uint64_t factor = 2; factor * factor <= number; ++factor) {
    for (; number % factor == 0; number /= factor) {
      answer += ' ' + std::to_string(factor);
    }
  }
  return answer + (number > 1 ? ' ' + std::to_string(number) : "") + '\n';
}

[[noreturn]] void work() {
  for (;;) {
    std::unique_lock queue_lock(queue_monitor);
    queue_monitor.wait([] { return !queue.empty(); });
    Job& job = *queue.front();
    queue.pop_front();
    queue_lock.unlock();

    std::string answer = factorize(job.question);
    const std::scoped_lock job_lock(job.monitor);
    job.answer = std::move(answer);
    job.monitor.notify_one();
  }
}

// A coroutine that starts at once and frees itself.
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// One operation on the ring. Prepare `sqe`, then await the result.
struct Io : std::suspend_always {
  explicit Io(io_uring& ring) {
    while ((sqe = io_uring_get_sqe(&ring)) == nullptr) {
      io_uring_submit(&ring);
    }
  }
  void await_suspend(std::coroutine_handle<> waiting) {
    coroutine = waiting;
    io_uring_sqe_set_data(sqe, this);
  }
  [[nodiscard]] int await_resume() const { return result; }

  io_uring_sqe* sqe;
  std::coroutine_handle<> coroutine;
  int result = 0;
};

Task serve(io_uring& ring, markword::Uring& loop, int client) {
  std::string input;
  std::array<char, 256> buffer;
  for (int result = 1; result > 0 && input.size() < buffer.size();) {
    Io receiving(ring);
    io_uring_prep_recv(receiving.sqe, client, buffer.data(), buffer.size(), 0);
    result = co_await receiving;
    input.append(buffer.data(), std::max(result, 0));

    for (size_t end = 0; (end = input.find('\n')) != std::string::npos; input.erase(0, end + 1)) {
      Job job{input.substr(0, end), {}, {}};
      auto lock = co_await loop.lock(queue_monitor);
      queue.push_back(&job);
      queue_monitor.notify_one();
      lock.unlock();

      lock = co_await loop.lock(job.monitor);
      while (job.answer.empty()) {
        co_await loop.wait(lock);
      }
      lock.unlock();

      Io sending(ring);
      io_uring_prep_send(sending.sqe, client, job.answer.data(), job.answer.size(),
                         MSG_NOSIGNAL | MSG_WAITALL);
      result = co_await sending;
    }
  }
  close(client);
}

Task accept_clients(io_uring& ring, markword::Uring& loop, int listener) {
  for (;;) {
    Io accepting(ring);
    io_uring_prep_accept(accepting.sqe, listener, nullptr, nullptr, 0);
    if (const int client = co_await accepting; client >= 0) {
      serve(ring, loop, client);
    }
  }
}

[[noreturn]] void fail(const char* what, int error) {
  std::cerr << "uring_server: " << what << ": " << std::strerror(error) << '\n';
  std::exit(1);
}

int listen_on_loopback(uint16_t port) {
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    fail("cannot listen", errno);
  }
  std::cout << "listening on 127.0.0.1:" << ntohs(address.sin_port) << std::endl;
  return listener;
}

}  // namespace

int main(int argc, char** argv) {
  uint16_t port = 0;
  if (argc > 2 || (argc == 2 && !parse(argv[1], port))) {
    fail("usage: uring_server [PORT]", EINVAL);
  }
  io_uring ring;
  if (const int error = -io_uring_queue_init(64, &ring, 0); error != 0) {
    fail("cannot set up io_uring", error);
  }
  markword::Uring loop(ring);
  accept_clients(ring, loop, listen_on_loopback(port));
  for (int workers = 0; workers < 4; ++workers) {
    std::thread(work).detach();
  }

  for (;;) {
    loop.dispatch();
    io_uring_submit_and_wait(&ring, 1);
    for (io_uring_cqe* next = nullptr; io_uring_peek_cqe(&ring, &next) == 0;) {
      const io_uring_cqe cqe = *next;
      io_uring_cqe_seen(&ring, next);
      if (!loop.claim(cqe)) {
        Io& io = *static_cast<Io*>(io_uring_cqe_get_data(&cqe));
        io.result = cqe.res;
        io.coroutine.resume();
      }
    }
  }
}
