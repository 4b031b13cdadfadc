#include "tools/markword/run.hpp"

#include "tools/markword/failure.hpp"
#include "tools/markword/obstacle.hpp"

namespace mw {

Variables launch_variables(const Launch& launch, Following following) {
  const std::optional<Obstacle> obstacle = find_obstacle(launch.command.front());
  if (obstacle) {
    warn("{}, so it cannot be preloaded and keeps its own locks", inert(obstacle->reason));
  }
  return !obstacle || obstacle->preload_is_inert ? preload_variables(launch.flags, following)
                                                 : option_variables(launch.flags);
}

int run(const Launch& launch) {
  exec_program(launch.command, launch_variables(launch, Following::off));
}

}  // namespace mw
