// The whole interface for C++17 and later. The manual starts at markword.hpp(3).
#ifndef MARKWORD_MARKWORD_HPP
#define MARKWORD_MARKWORD_HPP

#include <markword/markword.h>
#include <markword/condition.hpp>
#include <markword/monitor.hpp>
#include <markword/object.hpp>
#include <markword/shared_mutex.hpp>
#include <markword/snapshot.hpp>
#include <markword/synchronized.hpp>

#endif
