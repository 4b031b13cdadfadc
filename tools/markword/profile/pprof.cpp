// The report as pprof reads it: the message Profile of its profile.proto, in gzip.
//
// No address of the process is in it, so that the profiles of two runs can be subtracted. Code is
// known by its offset in its module, and a lock by its class.
#include <zlib.h>

#include <cmath>
#include <protozero/pbf_builder.hpp>

#include "tools/markword/failure.hpp"
#include "tools/markword/profile/formats.hpp"

namespace mw::profile {
namespace {

namespace proto {

enum class Profile : protozero::pbf_tag_type {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  duration_nanos = 10,
  comment = 13,
  default_sample_type = 14,
};
enum class ValueType : protozero::pbf_tag_type { type = 1, unit };
enum class Sample : protozero::pbf_tag_type { location_id = 1, value, label };
enum class Label : protozero::pbf_tag_type { key = 1, str };
enum class Mapping : protozero::pbf_tag_type {
  id = 1,
  memory_limit = 3,
  filename = 5,
  has_functions = 7,
  has_filenames,
  has_line_numbers,
  has_inline_frames,
};
enum class Location : protozero::pbf_tag_type { id = 1, mapping_id, address, line };
enum class Line : protozero::pbf_tag_type { function_id = 1, line };
enum class Function : protozero::pbf_tag_type { id = 1, name, filename = 4 };

template <class Field>
using Builder = protozero::pbf_builder<Field>;

// A message of whole numbers alone.
template <class Field>
std::string numbers(std::initializer_list<std::pair<Field, uint64_t>> fields) {
  std::string bytes;
  Builder<Field> message(bytes);
  for (const auto& [field, value] : fields) {
    message.add_uint64(field, value);
  }
  return bytes;
}

}  // namespace proto

// The first two are those of Go's own mutex and block profiles. From the second on they are in the
// order of the roles.
constexpr std::array kViews{"contentions", "delay", "holder_delay", "idle_delay"};

size_t view_of(Role role) { return 1 + static_cast<size_t>(role); }

std::string gzipped(std::string bytes) {
  constexpr int kGzipWindow = 16 + MAX_WBITS, kMemoryLevel = 8;
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kMemoryLevel,
               Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const bool is_whole =
      deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == bytes.size();
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (!is_whole) {
    fail("cannot compress a report of {} bytes; --locks or --depth makes it smaller", bytes.size());
  }
  return packed;
}

// Strings, mappings, functions and locations are each written when they are first referred to.
class PprofWriter {
 public:
  explicit PprofWriter(const Report& report) : report_(report) {}

  std::string write() {
    using enum proto::Profile;
    const Profile& profile = report_.profile;
    string_id("");
    if (!profile.processes.empty()) {  // The first mapping gives the profile its title.
      const std::string& program = profile.processes.begin()->second.program;
      mapping_id(program.substr(program.rfind('/') + 1));
    }
    for (const char* view : kViews) {
      const char* unit = view == kViews.front() ? "count" : "nanoseconds";
      out_.add_message(sample_type, proto::numbers<proto::ValueType>(
                                        {{proto::ValueType::type, string_id(view)},
                                         {proto::ValueType::unit, string_id(unit)}}));
    }
    out_.add_uint64(default_sample_type, string_id(kViews.at(view_of(report_.options.stacks))));
    out_.add_uint64(time_nanos, profile.header.start_unix_ns);
    out_.add_uint64(duration_nanos, profile.duration_ns());
    out_.add_uint64(comment, string_id(profile.command));
    out_.add_uint64(comment, string_id(report_.balance.verdict()));

    const Classes classes = report_.classes();
    for (const LockClass& locks : report_.top(classes.locks)) {
      add_samples(locks, Role::waiter);
      add_samples(locks, Role::holder);
    }
    for (const LockClass& locks : report_.top(classes.idle)) {
      add_samples(locks, Role::idle);
    }
    return gzipped(std::move(bytes_));
  }

 private:
  void add_samples(const LockClass& locks, Role role) {
    const Totals totals = locks.of(role);
    if (totals.count == 0) {
      return;
    }
    const std::array labels{label("lock", lasting_name_of(locks, report_.names)),
                            label("kind", report_.kind_of(locks.worst().lock, role))};
    const std::vector<CallSite> sites = report_.call_sites(totals);
    double contentions = 0;  // Rounded as a running sum, so that they add up.
    for (const CallSite& site : report_.top(sites)) {
      std::array<uint64_t, kViews.size()> values{};
      values.at(view_of(role)) = std::llround(site.ns);
      if (role == Role::waiter) {
        values.front() = std::llround(contentions + site.count) - std::llround(contentions);
        contentions += site.count;
      }
      const std::vector<uint64_t> locations = location_ids(site.frames);
      proto::Builder<proto::Sample> sample(out_, proto::Profile::sample);
      sample.add_packed_uint64(proto::Sample::location_id, locations.begin(), locations.end());
      sample.add_packed_uint64(proto::Sample::value, values.begin(), values.end());
      for (const std::string& one : labels) {
        sample.add_message(proto::Sample::label, one);
      }
    }
  }

  std::string label(std::string_view name, std::string_view value) {
    using enum proto::Label;
    return proto::numbers<proto::Label>({{key, string_id(name)}, {str, string_id(value)}});
  }

  uint64_t string_id(std::string_view text) {
    const auto [entry, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) {
      out_.add_string(proto::Profile::string_table, entry->first);
    }
    return entry->second;
  }

  // It claims to have every name, or pprof would look for the file and name the code again.
  uint64_t mapping_id(const std::string& module) {
    using enum proto::Mapping;
    const auto [entry, is_new] = mappings_.try_emplace(module, mappings_.size() + 1);
    if (is_new) {
      out_.add_message(proto::Profile::mapping,
                       proto::numbers<proto::Mapping>({{id, entry->second},
                                                       {memory_limit, uint64_t{1} << 32},
                                                       {filename, string_id(module)},
                                                       {has_functions, true},
                                                       {has_filenames, true},
                                                       {has_line_numbers, true},
                                                       {has_inline_frames, true}}));
    }
    return entry->second;
  }

  uint64_t function_id(const Frame& frame) {
    using enum proto::Function;
    const std::pair key(string_id(mw::name_of(frame)), string_id(frame.file));
    const auto [entry, is_new] = functions_.try_emplace(key, functions_.size() + 1);
    if (is_new) {
      out_.add_message(proto::Profile::function,
                       proto::numbers<proto::Function>(
                           {{id, entry->second}, {name, key.first}, {filename, key.second}}));
    }
    return entry->second;
  }

  uint64_t location_id(const Frame& frame) {
    const auto [entry, is_new] = locations_.try_emplace(&frame, locations_.size() + 1);
    if (is_new) {
      const uint64_t mapping = mapping_id(frame.module);
      const std::string line = proto::numbers<proto::Line>(
          {{proto::Line::function_id, function_id(frame)}, {proto::Line::line, frame.line}});
      proto::Builder<proto::Location> location(out_, proto::Profile::location);
      location.add_uint64(proto::Location::id, entry->second);
      location.add_uint64(proto::Location::mapping_id, mapping);
      location.add_uint64(proto::Location::address, frame.offset);
      location.add_message(proto::Location::line, line);
    }
    return entry->second;
  }

  std::vector<uint64_t> location_ids(const Stack& frames) {
    static const Frame kUnknown{.function = "[unknown stack]", .module = {}, .file = {}};
    std::vector<uint64_t> ids;
    for (const Frame* frame : frames.empty() ? Stack{&kUnknown} : frames) {
      ids.push_back(location_id(*frame));
    }
    return ids;
  }

  const Report& report_;
  std::string bytes_;
  proto::Builder<proto::Profile> out_{bytes_};
  std::map<std::string, uint64_t> strings_;
  std::map<std::string, uint64_t> mappings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  std::map<const Frame*, uint64_t> locations_;
};

}  // namespace

void write_pprof(const Report& report, std::ostream& out) { out << PprofWriter(report).write(); }

}  // namespace mw::profile
