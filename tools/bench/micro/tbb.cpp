// oneTBB's locks that spin and then block. It has no condition variable.
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>

#include "shapes.hpp"

int main(int argc, char** argv) {
  using namespace mw::bench;
  return run_command(argc, argv, shapes_for<tbb::mutex, void, void, tbb::rw_mutex>());
}
