#include "tools/markword/compare/trial.hpp"

#include <algorithm>

#include "tools/markword/compare/ports.hpp"
#include "tools/markword/compare/supervisor.hpp"
#include "tools/markword/compare/usage.hpp"
#include "tools/markword/failure.hpp"

namespace mw::compare {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kReadinessPeriod{0.02};

// The sockets of a server that uses io_uring are closed a little after it has exited.
constexpr Seconds kLateClosing{0.3};

// A readiness command that takes longer, with no server there, is taken to be waiting for one.
constexpr Seconds kEarlyAnswer{2};

// Memory is sampled at this period, or so much more rarely that it takes 1% of a CPU.
constexpr Seconds kSamplingPeriod{0.1};
constexpr int kPausesPerSample = 100;

Words in_shell(const std::string& command) { return {"/bin/sh", "-c", command}; }

// Its last lines, indented, for the end of a message.
std::string last_words(const Job& job) {
  constexpr size_t kShown = 2000;
  const std::string& output = job.output();
  std::string text;
  for (const std::string& line :
       split(output.substr(output.size() - std::min(output.size(), kShown)), "\r\n")) {
    text += "\n  " + inert(line);
  }
  return text;
}

[[noreturn]] void blame(const Job& job, const std::string& clause) {
  throw TrialFailure(clause + last_words(job));
}

// A server whose first process succeeds and leaves others behind has daemonised.
bool has_died(const Job& server) {
  const std::optional<Exit>& exit = server.exit();
  return server.is_over() || (exit && (exit->is_first ? !exit->is_success() : exit->is_crash()));
}

class Runner {
 public:
  Runner(const Options& options, const Variables& variables, const Hooks& hooks)
      : options_(options),
        hooks_(hooks),
        program_{
            .command = options.launch.command, .variables = variables, .prepare = hooks.in_program},
        jobs_(Seconds(options.stop_timeout)) {}

  Trial run_program() {
    Job& program = jobs_.start(as_worker(program_));
    const double memory = peak_memory_until(program, [&] { return program.exit().has_value(); });
    hooks_.before_stop();
    jobs_.stop(program);
    const Exit exit = *program.exit();
    return {exit.wall, exit.cpu, std::max(memory, exit.memory), figures_of(program, "program")};
  }

  Trial run_server() {
    check_that_none_is_running();
    program_.is_server = true;
    program_.shows_stdout_on = shown_on();
    Job& server = jobs_.start(program_);
    try {
      await_readiness(server);
      return run_load(server);
    } catch (const TrialFailure&) {
      stop_server(server);
      throw;
    }
  }

 private:
  [[nodiscard]] int shown_on() const {
    return !options_.show_output             ? -1
           : options_.format == Format::json ? STDERR_FILENO
                                             : STDOUT_FILENO;
  }

  // For the job that does the work, and whose output has the figures.
  [[nodiscard]] Task as_worker(Task task) const {
    task.reads_input = true;
    task.keeps_stdout = !options_.goals.empty();
    task.shows_stdout_on = shown_on();
    return task;
  }

  double peak_memory_until(const Job& job, const std::function<bool()>& is_done) {
    double peak = 0;
    for (Seconds pause = kSamplingPeriod; !jobs_.await(is_done, pause);) {
      const Clock::time_point start = Clock::now();
      peak = std::max(peak, memory_of(job));
      pause = std::max<Seconds>(kSamplingPeriod, (Clock::now() - start) * kPausesPerSample);
    }
    return peak;
  }

  // Of a job that has ended. Throws unless it has succeeded.
  [[nodiscard]] std::vector<Figure> figures_of(const Job& job, std::string_view name) const {
    if (!job.exit()->is_success()) {
      blame(job, fmt::format("the {} {}", name, job.exit()->describe()));
    }
    std::vector<Figure> figures;
    for (const Goal& goal : options_.goals) {
      try {
        figures.push_back(goal.pattern.figure_in(job.output()));
      } catch (const std::runtime_error& error) {
        blame(job, fmt::format("the {} gave no number for '{}': {}", name, goal.pattern.text(),
                               error.what()));
      }
    }
    return figures;
  }

  // Runs the readiness command to its end, or until `gives_up` or `limit`.
  const Job& ask(const std::function<bool()>& gives_up, Seconds limit) {
    Job& question = jobs_.start({.command = in_shell(*options_.ready.command)});
    jobs_.await([&] { return question.exit() || gives_up(); }, limit);
    question.kill();
    return question;
  }

  // The load would otherwise measure a server that is not ours, on both sides.
  void check_that_none_is_running() {
    const Readiness& ready = options_.ready;
    const auto deadline = Clock::now() + kLateClosing;
    while (ready.port && is_port_open(*ready.port)) {
      if (Clock::now() > deadline) {
        throw TrialFailure(
            fmt::format("port {} is taken already, before the server is started", *ready.port));
      }
      jobs_.await([] { return false; }, kReadinessPeriod);
    }
    if (ready.command && ask([] { return false; }, kEarlyAnswer).exit()->is_success()) {
      throw TrialFailure(
          "the command of --ready-command succeeds before the server is started, so it cannot "
          "tell when that is ready; another server may be running");
    }
  }

  // What keeps the server from being ready, if anything.
  std::optional<std::string> unmet_condition(const Job& server, Seconds limit) {
    const Readiness& ready = options_.ready;
    if (ready.text && !ready.text->occurs_in(server.output())) {
      return fmt::format("it has printed no line that matches '{}'", ready.text->text());
    }
    if (ready.port && !is_port_open(*ready.port)) {
      return fmt::format("nothing listens on port {}", *ready.port);
    }
    if (!ready.command) {
      return std::nullopt;
    }
    const Job& question = ask([&] { return has_died(server); }, limit);
    if (question.exit()->is_success()) {
      return std::nullopt;
    }
    return "the command of --ready-command " +
           (question.exit()->wall > 0 ? question.exit()->describe() : "did not finish") +
           last_words(question);
  }

  void await_readiness(const Job& server) {
    const Seconds timeout(options_.ready.timeout);
    const auto deadline = Clock::now() + timeout;
    // The last question gets time for an answer too, which the message shows.
    while (const auto unmet =
               unmet_condition(server, std::max<Seconds>(deadline - Clock::now(), kEarlyAnswer))) {
      if (jobs_.await([&] { return has_died(server); }, kReadinessPeriod)) {
        blame(server, fmt::format("the server {} before it was ready", server.exit()->describe()));
      }
      if (Clock::now() > deadline) {
        throw TrialFailure(fmt::format("the server was not ready after {} s: {}{}", timeout.count(),
                                       *unmet, log_of(server)));
      }
    }
  }

  static std::string log_of(const Job& server) {
    return server.output().empty() ? "" : "\nThe server's output ends:" + last_words(server);
  }

  Trial run_load(Job& server) {
    const double cpu_before = cpu_time_of(server);
    Task task = as_worker({.command = in_shell(*options_.load)});
    task.keeps_stdout = true;  // Many print their errors there.
    Job& load = jobs_.start(task);
    double memory = peak_memory_until(server, [&] { return load.exit() || has_died(server); });
    const double cpu = cpu_time_of(server) - cpu_before;
    memory = std::max(memory, memory_of(server));
    jobs_.stop(load);
    // A load that fails because the server is dying may end before the server has.
    jobs_.await([&] { return load.exit()->is_success() || has_died(server); }, kSamplingPeriod);
    if (has_died(server)) {
      blame(server, fmt::format("the server {} during the load", server.exit()->describe()));
    }
    hooks_.before_stop();
    stop_server(server);
    if (server.exit()->is_crash()) {
      blame(server, "the server " + server.exit()->describe());
    }
    return {load.exit()->wall, cpu, memory, figures_of(load, "load")};
  }

  void stop_server(Job& server) {
    if (!jobs_.stop(server)) {
      warn("the server was killed, as it still ran {} s after SIGTERM; see --stop-timeout",
           options_.stop_timeout);
    }
  }

  const Options& options_;
  const Hooks& hooks_;
  Task program_;
  Supervisor jobs_;
};

}  // namespace

Trial run_trial(const Options& options, const Variables& variables, const Hooks& hooks) {
  constexpr double kShortestTime = 1e-6;
  Runner runner(options, variables, hooks);
  Trial trial = options.load ? runner.run_server() : runner.run_program();
  trial.cpu = std::max(trial.cpu, kShortestTime);
  trial.memory = std::max(trial.memory, 1.0);
  return trial;
}

}  // namespace mw::compare
